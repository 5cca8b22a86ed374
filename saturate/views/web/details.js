// Why a form won: the selected class's forms, and what each instruction for them would cost.

const HINT = "Select a value in the source, a line of the listing or a card. This pane then shows why its form won.";
const COLUMNS = {
  "form and instructions": "Each way to compute the class, and the rule that added it",
  cost: "The modelled cost of the class with all that it needs",
  "whole program": "What the whole program would cost more with this instruction, all else staying as it is",
};

function rounded(value) {
  return String(Number(value.toFixed(2)));
}

function signed(change) {
  if (change === null) return "";
  return change ? `${change > 0 ? "+" : "−"}${rounded(Math.abs(change))}` : "same";
}

// `go` selects a class.
function links(frame, label, classes, go) {
  const each = classes
    .filter((eclass) => eclass in frame.cards)
    .flatMap((eclass) => [" ", button("sat-link", frame.name(eclass), () => go(eclass))]);
  return element("div", "", element("span", "sat-muted", label), ...each);
}

function role(frame, eclass) {
  const rows = frame.cards[eclass].rows.filter(isExtracted);
  const own = rows.find((row) => row.emphasis === "chosen" && row.origin);
  if (own?.remark === "free") return "Extracted. It only renames registers, and so needs no instruction.";
  if (own) {
    const changes = frame.cards[eclass].rows
      .flatMap((row) => row.instructions ?? [])
      .slice(1)
      .map(([, , change]) => change);
    const best = Math.min(...changes.filter((change) => change !== null));
    if (best === Infinity) return `Extracted as ${own.remark}, the only instruction found for it.`;
    if (best < 0) return `Extracted as ${own.remark}. The extractor missed a choice that saves ${rounded(-best)}.`;
    return `Extracted as ${own.remark}. The next best ${best ? `would cost ${rounded(best)} more` : "would cost the same"}.`;
  }
  if (rows.some((row) => row.emphasis === "chosen")) return "An input or constant that the code reads.";
  if (!rows.length) return "The extracted code does not compute this value.";
  const position = frame.listing.findLastIndex(([, each]) => each === rows[0].computedIn);
  const line = position < 0 ? "another value" : `${frame.listing[position][0].split(" ")[0]} on line ${position + 1}`;
  return `Fused into ${line}, so it needs no instruction of its own.`;
}

function formRows(frame, eclass, row, go) {
  const named = new Map(row.operands.map((operand) => [frame.name(operand), operand]));
  const words = row.text
    .split(/(\w+)/)
    .map((word) => (named.has(word) ? button("sat-link", word, () => go(named.get(word))) : word));
  const form = element(
    "td",
    "",
    element("span", "sat-code", ...words),
    " ",
    element("span", "sat-muted", row.origin ?? row.remark),
  );
  form.colSpan = Object.keys(COLUMNS).length;
  const priced = (row.instructions ?? []).map(([instruction, cost, change], k) => {
    const isTaken = row.emphasis === "chosen" && k === 0;
    const outcome = isTaken ? "extracted" : signed(change);
    return element(
      "tr",
      "sat-instruction",
      ...[instruction, rounded(cost), outcome].map((text) => element("td", "", text)),
    );
  });
  if (row.origin && !priced.length) {
    const reason = row.operands.includes(eclass) ? "needs its own result" : "no usable instruction";
    priced.push(element("tr", "sat-instruction sat-muted", element("td", "", reason), element("td"), element("td")));
  }
  return element("tbody", row.emphasis, element("tr", "", form), ...priced);
}

function details(frame, eclass, note, go) {
  const notes = note ? [element("p", "sat-muted", note)] : [];
  if (eclass === null) return note ? notes : [element("p", "sat-muted", HINT)];
  const { title, rows } = frame.cards[eclass];
  const headings = Object.entries(COLUMNS).map(([text, title]) => Object.assign(element("th", "", text), { title }));
  const users = frame.usersOf(eclass);
  const remarks = [...(frame.remarks[eclass] ?? []), ...(users.length ? [["Used by", users]] : [])];
  const forms = rows.map((row) => formRows(frame, eclass, row, go));
  return [
    ...notes,
    element("p", "", element("b", "sat-code", title), " ", role(frame, eclass)),
    element("table", "sat-forms", element("thead", "", element("tr", "", ...headings)), ...forms),
    ...remarks.map(([text, classes]) => links(frame, text, classes, go)),
  ];
}
