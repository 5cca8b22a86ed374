// Sorts a comparison's table by the heading that is clicked, and follows its links inside a notebook.

function sortBy(heading) {
  const [body] = heading.closest("table").tBodies;
  const isName = heading.cellIndex === 0;
  const order = heading.ariaSort ? (heading.ariaSort === "ascending" ? -1 : 1) : isName ? 1 : -1;
  for (const each of heading.parentNode.cells) each.ariaSort = null;
  heading.ariaSort = order > 0 ? "ascending" : "descending";
  const cell = (row) => row.cells[heading.cellIndex];
  const hasFailed = (row) => !isName && cell(row).dataset.value === undefined;
  const compare = isName
    ? (a, b) => a.textContent.localeCompare(b.textContent, undefined, { numeric: true })
    : (a, b) => a.dataset.value - b.dataset.value;
  body.append(...[...body.rows].sort((a, b) => hasFailed(a) - hasFailed(b) || order * compare(cell(a), cell(b))));
}

function follow(comparison, event) {
  const link = event.target.closest("a[href*='#']");
  if (!link) return;
  event.preventDefault();
  event.stopPropagation();
  const place = comparison.querySelector(link.hash);
  const details = place.closest("details");
  if (details) details.open = true;
  (details ?? place).scrollIntoView({ block: details ? "start" : "center" });
  place.querySelector("a")?.focus({ preventScroll: true });
}

for (const comparison of document.querySelectorAll(".sat-comparison:not([data-lm-suppress-shortcuts])")) {
  comparison.dataset.lmSuppressShortcuts = "true"; // or JupyterLab would take Enter as a command on the cell
  comparison.addEventListener("click", (event) => follow(comparison, event), true);
  for (const heading of comparison.querySelectorAll(".sat-gains thead tr:last-child th")) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    heading.onclick = () => sortBy(heading);
  }
}
