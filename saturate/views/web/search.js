// Finds words in the listing, the source, the classes and the assembly, and goes through the hits.

class Search {
  constructor(viewer) {
    Object.assign(this, { viewer, hits: [], position: null });
  }

  run() {
    const { part } = this.viewer;
    const words = part("search").value.trim().toLowerCase();
    Object.assign(this, { hits: words ? this.hitsOf(words) : [], position: null });
    part("hits").textContent = words && counted(this.hits.length, "hit");
  }

  // A hit is a function that goes there. First comes the class or output that the words name.
  hitsOf(words) {
    const { viewer } = this;
    const { frame, part } = viewer;
    const holds = (text) => text?.toLowerCase().includes(words);
    const toClass = (eclass) => () => viewer.select(eclass, {}, true);
    const classes = Object.keys(frame.cards).map(Number);
    const output = frame.outputs[words.match(/^out(?:put)? *(\d+)$/)?.[1]];
    const named = output === undefined ? classes.filter((eclass) => frame.name(eclass) === words) : [output];
    const isHit = ({ title, rows }) => holds(title) || rows.some((row) => holds(row.text) || holds(row.origin));
    const inGraph = [
      ...named.map(toClass),
      ...frame.listing.flatMap(([text], line) => (holds(text) ? [() => viewer.selectLine(line, true)] : [])),
      ...viewer.source.search(words).map((place) => () => viewer.selectPlace(place, true)),
      ...classes.filter((eclass) => !named.includes(eclass) && isHit(frame.cards[eclass])).map(toClass),
    ];
    const instructions = [...part("assembly").querySelectorAll("pre span")].filter((each) => holds(each.textContent));
    const inAssembly = instructions.map((each) => () => this.visitInstruction(each));
    return viewer.isAssemblyShown ? [...inAssembly, ...inGraph] : [...inGraph, ...inAssembly];
  }

  visitInstruction(instruction) {
    const { viewer } = this;
    viewer.showAssembly(true);
    if (instruction.dataset.place) viewer.selectPlace(Number(instruction.dataset.place), true);
    instruction.closest("details")?.setAttribute("open", "");
    mark(viewer.part("assembly"), "sat-found", [instruction]);
    reveal(viewer.part("assembly"), [instruction]);
  }

  visit(step) {
    const { length } = this.hits;
    if (!length) return;
    this.position = ((this.position ?? (step > 0 ? -1 : 0)) + step + length) % length;
    this.viewer.part("hits").textContent = `${this.position + 1} of ${length}`;
    this.hits[this.position]();
  }
}
