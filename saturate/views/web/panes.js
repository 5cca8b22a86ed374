// The source and the listing. Both are lists of lines that a click or the arrow keys choose from.

const PAGE_LINES = 20;

// Arrow keys move through `stops()`, and `choose` gets the position of one.
function onListKeys(pane, stops, position, choose) {
  const to = (wanted) => () => stops().length && choose(clamp(wanted(position()), 0, stops().length - 1));
  onKeys(pane, {
    ArrowUp: to((now) => now - 1),
    ArrowDown: to((now) => now + 1),
    PageUp: to((now) => now - PAGE_LINES),
    PageDown: to((now) => now + PAGE_LINES),
    Home: to(() => 0),
    End: to(() => Infinity),
  });
}

function mark(pane, className, items) {
  pane.querySelectorAll(`.${className}`).forEach((item) => item.classList.remove(className));
  items.forEach((item) => item.classList.add(className));
}

function fill(pane, lines, firstNumber) {
  lines.forEach((line, k) => (line.dataset.number = k + firstNumber));
  pane.style.setProperty("--digits", String(lines.length + firstNumber).length);
  pane.replaceChildren(element("div", "sat-lines"));
  lines.forEach((line) => pane.firstChild.append(line));
}

class SourcePane {
  // `choose` gets a place, and whether a key chose it.
  constructor(pane, choose) {
    Object.assign(this, { pane, spans: new Map(), place: null });
    const places = () => [...this.spans.keys()].sort((a, b) => a - b);
    pane.onclick = (event) => {
      const span =
        event.target.closest("[data-place]") ?? event.target.closest(".sat-line")?.querySelector("[data-place]");
      if (span && getSelection().isCollapsed) choose(Number(span.dataset.place), false);
    };
    onListKeys(
      pane,
      places,
      () => places().indexOf(this.place),
      (k) => choose(places()[k], true),
    );
  }

  show({ lines, first_line: firstLine }) {
    this.spans = new Map();
    const piece = (item) => {
      if (typeof item === "string") return item;
      const [place, inner] = item;
      const span = element("span", "", ...inner.map(piece));
      span.dataset.place = place;
      if (!this.spans.has(place)) this.spans.set(place, []);
      this.spans.get(place).push(span);
      return span;
    };
    this.lines = lines.map((items) => element("div", "sat-line", ...items.map(piece)));
    fill(this.pane, this.lines, firstLine);
  }

  highlight(place) {
    const spans = this.spans.get((this.place = place)) ?? [];
    mark(this.pane, "sat-selected", spans);
    reveal(this.pane, spans);
  }

  // For each line that holds the words, the smallest place that does.
  search(words) {
    const holds = (item) => item.textContent.toLowerCase().includes(words);
    return this.lines.filter(holds).flatMap((line) => {
      const spans = [...line.querySelectorAll("[data-place]")];
      const span = spans.filter(holds).sort((a, b) => a.textContent.length - b.textContent.length)[0] ?? spans[0];
      return span ? [Number(span.dataset.place)] : [];
    });
  }
}

class ListingPane {
  // `choose` gets the position of a line, and whether a key chose it.
  constructor(pane, choose) {
    Object.assign(this, { pane, lines: [], position: -1 });
    pane.onclick = (event) => {
      const line = event.target.closest(".sat-line");
      if (line && getSelection().isCollapsed) choose(line.dataset.number - 1, false);
    };
    onListKeys(
      pane,
      () => this.lines,
      () => this.position,
      (k) => choose(k, true),
    );
  }

  show(listing) {
    this.lines = listing.map(([text, eclass]) =>
      element("div", eclass === null ? "sat-line sat-muted" : "sat-line", text),
    );
    fill(this.pane, this.lines, 1);
  }

  // Each argument is a list of positions. The view follows the first selected line, or else the first related one.
  highlight(selected, related) {
    mark(
      this.pane,
      "sat-selected",
      selected.map((k) => this.lines[k]),
    );
    mark(
      this.pane,
      "sat-related",
      related.map((k) => this.lines[k]),
    );
    const first = selected[0] ?? related[0];
    if (first !== undefined) reveal(this.pane, [this.lines[(this.position = first)]]);
  }
}
