// Decides which classes of a frame are shown, and draws their cards. An *outlook* is what the reader asked for:
//   focus    the class that the picture starts from; null for the outputs
//   count    how many classes are shown before any is expanded
//   forms    how many rows a card has beside its extracted ones
//   opened, closed   the classes whose operands are all shown, or all hidden
//   full     the classes that show all their rows

const [USUAL_FORMS, USERS_SHOWN, ROW_HEIGHT] = [2, 3, 20];

function isExtracted(row) {
  return row.emphasis === "chosen" || row.emphasis === "fused";
}

// One iteration of one target's e-graph. A row's `operands` are those of its `reads` that are worth a card:
// constants stand in its text.
class Frame {
  constructor(data) {
    Object.assign(this, data, { users: new Map() });
    for (const wanted of [true, false]) {
      for (const [user, card] of Object.entries(this.cards)) {
        for (const operand of card.rows
          .filter((row) => isExtracted(row) === wanted)
          .flatMap((row) => row.reads ?? [])) {
          if (!this.users.has(operand)) this.users.set(operand, new Set());
          if (operand !== Number(user)) this.users.get(operand).add(Number(user));
        }
      }
    }
  }

  // What a class of any iteration is called in this one; null if it doesn't exist yet.
  find(eclass) {
    const found = this.merged[eclass] ?? eclass;
    return found in this.cards ? found : null;
  }

  name(eclass) {
    return this.cards[eclass].title.replace(/^out \S+ /, "").split(" ")[0];
  }

  // The classes that have it as an operand, the extracted ones first.
  usersOf(eclass) {
    return [...(this.users.get(eclass) ?? [])];
  }

  // Its extracted rows, or else its best.
  mainRows(eclass) {
    const { rows } = this.cards[eclass];
    return rows.some(isExtracted) ? rows.filter(isExtracted) : rows.slice(0, 1);
  }

  operandsOf(eclass) {
    return [...new Set(this.mainRows(eclass).flatMap((row) => row.operands))];
  }
}

// The classes nearest to the starts. A later start counts as further away, so that many outputs leave some depth.
function nearest(frame, starts, count) {
  const [levels, found] = [starts.map((eclass) => [eclass]), new Set()];
  for (let level = 0; level < levels.length; level++) {
    for (const eclass of levels[level]) {
      if (found.size >= count || found.has(eclass)) continue;
      found.add(eclass);
      (levels[level + 1] ??= []).push(...frame.operandsOf(eclass));
    }
  }
  return found;
}

// By class, the rows that its card shows.
function shownRows(frame, outlook, selected) {
  const [opened, closed, full] = [outlook.opened, outlook.closed, outlook.full].map(
    (classes) => new Set(classes.map((eclass) => frame.find(eclass))),
  );
  const focus = frame.find(outlook.focus);
  const starts = focus === null ? frame.outputs : [focus];
  const near = nearest(frame, starts, outlook.count);
  const users = focus === null ? [] : frame.usersOf(focus).slice(0, USERS_SHOWN);
  const [shown, waiting] = [new Map(), new Set([...users, ...starts.filter((eclass) => near.has(eclass))])];
  const walk = () => {
    for (const eclass of waiting) {
      const [main, { rows }] = [frame.mainRows(eclass), frame.cards[eclass]];
      const others = rows
        .filter((row) => !main.includes(row))
        .sort((a, b) => (b.emphasis === "new") - (a.emphasis === "new"));
      const kept = new Set([...main, ...others.slice(0, full.has(eclass) ? Infinity : outlook.forms)]);
      shown.set(eclass, closed.has(eclass) ? [] : rows.filter((row) => kept.has(row)));
      for (const row of shown.get(eclass)) {
        const wanted = (operand) => opened.has(eclass) || (near.has(operand) && main.includes(row));
        row.operands.filter(wanted).forEach((operand) => waiting.add(operand));
      }
    }
  };
  walk();
  if (selected !== null && !shown.has(selected)) {
    waiting.add(selected);
    walk();
  }
  return shown;
}

class Picture {
  // `actions` has `expand`, `collapse` and `toggleForms`, each of a class.
  constructor(paper, actions) {
    Object.assign(this, { paper, actions, boxes: new Map(), edges: [] });
  }

  // The `anchor` class keeps its place on the paper, so that the picture changes around it.
  draw(frame, outlook, selected, anchor) {
    const old = [...this.boxes].find(([eclass]) => frame.find(eclass) === anchor)?.[1];
    this.shown = shownRows(frame, outlook, selected);
    const cards = [...this.shown].map(([eclass, rows]) => [eclass, this.card(frame, outlook, eclass, rows)]);
    const wires = document.createElementNS("http://www.w3.org/2000/svg", "svg");
    this.sheet = element("div", "sat-sheet", wires, ...cards.map(([, card]) => card));
    this.paper.replaceChildren(this.sheet);
    this.boxes = new Map(
      cards.map(([eclass, card]) => [eclass, { card, width: card.offsetWidth, height: card.offsetHeight }]),
    );
    this.edges = [...this.shown].flatMap(([from, rows]) =>
      rows.flatMap((row, k) =>
        [...new Set([...row.operands, ...(row.reads ?? []).filter((to) => to === frame.find(outlook.focus))])]
          .filter((to) => to !== from && this.shown.has(to))
          .map((to) => ({ from, to, port: (k + 1.5) * ROW_HEIGHT, isExtracted: isExtracted(row) })),
      ),
    );
    layOut(this.boxes, this.edges);

    for (const edge of this.edges.sort((a, b) => a.isExtracted - b.isExtracted)) {
      edge.path = wires.appendChild(document.createElementNS(wires.namespaceURI, "path"));
      edge.path.setAttribute("d", curveThrough(edge.points));
      edge.path.setAttribute("class", `edge${edge.isExtracted ? " chosen" : ""}${edge.isClosing ? " closing" : ""}`);
    }
    this.boxes.forEach(({ card, x, y }) => (card.style.transform = `translate(${x}px, ${y}px)`));
    const now = this.boxes.get(anchor);
    const [right, down] = old && now ? [old.x - now.x, old.y - now.y] : [0, 0];
    this.sheet.style.transform = `translate(${right}px, ${down}px)`;
    this.boxes.forEach((box) => Object.assign(box, { x: box.x + right, y: box.y + down }));
    const corners = [
      ...(this.boxes.size
        ? []
        : [
            [0, 0],
            [1, 1],
          ]),
      ...[...this.boxes.values()].flatMap(({ x, y, width, height }) => [
        [x, y],
        [x + width, y + height],
      ]),
      ...this.edges.flatMap((edge) => edge.points.map(([x, y]) => [x + right, y + down])),
    ];
    const [xs, ys] = [0, 1].map((axis) => corners.map((corner) => corner[axis]).sort((a, b) => a - b));
    this.bounds = { x: xs[0], y: ys[0], width: xs.at(-1) - xs[0], height: ys.at(-1) - ys[0] };
  }

  isCollapsed(eclass) {
    return !this.shown.get(eclass).length;
  }

  card(frame, outlook, eclass, rows) {
    const { title, remark, isOutput, rows: all } = frame.cards[eclass];
    const line = (kind, text, right) => element("div", kind, element("span", "", text), element("span", "", right));
    const head = line(isOutput ? "head output" : "head", title, remark);
    const card = element(
      "div",
      "eclass",
      head,
      ...rows.map((row) => line(`enode ${row.emphasis}`, row.text, row.remark)),
    );
    const name = frame.name(eclass);
    if (rows.some((row) => row.operands.some((operand) => this.shown.has(operand)))) {
      head.append(button("sat-toggle", "−", () => this.actions.collapse(eclass), `Collapse ${name}`));
    }
    if (!rows.length || rows.some((row) => row.operands.some((operand) => !this.shown.has(operand)))) {
      head.append(button("sat-toggle", "+", () => this.actions.expand(eclass), `Expand ${name}`));
    }
    const [more, isFull] = [all.length - rows.length, outlook.full.some((each) => frame.find(each) === eclass)];
    if (rows.length && (more || isFull)) {
      const text = more ? counted(more, "more form") : "fewer forms";
      card.append(button("sat-more", text, () => this.actions.toggleForms(eclass)));
    }
    card.querySelectorAll("button").forEach((each) => (each.tabIndex = -1)); // the canvas has keys for them
    card.classList.toggle("used", all.some(isExtracted));
    card.dataset.class = eclass;
    return card;
  }

  highlight(selected) {
    this.boxes.forEach(({ card }, eclass) => card.classList.toggle("sat-selected", eclass === selected));
    this.edges.forEach(({ path, from, to }) =>
      path.classList.toggle("sat-selected", from === selected || to === selected),
    );
  }

  // The card above or below one in its column.
  neighbour(eclass, step) {
    const column = [...this.boxes].filter(([, box]) => box.column === this.boxes.get(eclass).column);
    const classes = column.sort((a, b) => a[1].y - b[1].y).map(([each]) => each);
    return classes[classes.indexOf(eclass) + step];
  }
}
