// Holds the reader's state, and keeps the picture, the source, the listing and the details in step with it.

const KEYS = {
  "/": "search; Enter and Shift+Enter go through the hits",
  "← → ↑ ↓": "in the picture, go to a user, an operand or a neighbour; in a list, to the next line",
  Enter: "expand the selected class",
  Space: "collapse it, or undo that; also by a double click",
  a: "show all its forms",
  f: "start the picture from it",
  o: "start from the outputs",
  "Backspace, Shift+Backspace": "back, forward",
  "[ ]": "previous and next iteration",
  t: "next target",
  x: "extracted forms only",
  "+ − 0": "zoom in, zoom out, fit; also Ctrl+scroll",
  "Shift+arrows": "pan; also by dragging",
  Escape: "select nothing",
};
const splitter = (way, label) =>
  `<div class="sat-splitter" role="separator" tabindex="0" aria-orientation="${way}" aria-valuenow="50" aria-label="Resize ${label}"></div>`;
const TEMPLATE = `
<div class="sat-bar">
  <b class="sat-name"></b>
  <span class="sat-targets" role="group" aria-label="Target"></span>
  <span>
    <button class="sat-earlier" aria-label="Previous iteration">&lsaquo;</button>
    <input class="sat-iteration" type="range" min="0" aria-label="Iteration">
    <button class="sat-later" aria-label="Next iteration">&rsaquo;</button>
    <span class="sat-step"></span>
  </span>
  <span class="sat-right">
    <span class="sat-hits sat-muted" aria-live="polite"></span>
    <input class="sat-search" type="search" aria-label="Search" placeholder="Search: v_mul, e12, out 3">
    <button class="sat-previous-hit" aria-label="Previous hit">&uarr;</button>
    <button class="sat-next-hit" aria-label="Next hit">&darr;</button>
    <button class="sat-help" aria-expanded="false">Keys</button>
  </span>
</div>
<div class="sat-top">
  <div class="sat-bar sat-tools">
    <span class="sat-tabs" role="group" aria-label="Show">
      <button class="sat-show-graph">E-graph</button><button class="sat-show-assembly">Assembly</button>
    </span>
    <span class="sat-for-graph">
      <button class="sat-back">Back</button><button class="sat-forward">Forward</button>
      <select class="sat-outputs" aria-label="Go to an output"></select>
      <button class="sat-start" title="Start the picture from the selected class">Start here</button>
    </span>
    <label class="sat-for-graph"><input class="sat-extracted" type="checkbox"> extracted only</label>
    <span class="sat-right sat-for-graph">
      <span class="sat-legend"><i class="chosen"></i>extracted <i class="fused"></i>fused <i class="new"></i>new</span>
      <button class="sat-out" aria-label="Zoom out">&minus;</button>
      <button class="sat-in" aria-label="Zoom in">+</button>
      <button class="sat-fit">Fit</button>
    </span>
  </div>
  <div class="sat-canvas sat-for-graph" tabindex="0" role="application" aria-label="E-graph"><div class="sat-paper"></div></div>
  <div class="sat-assembly" tabindex="0" aria-label="Assembly before and after"></div>
  <dl class="sat-keys" hidden></dl>
</div>
${splitter("horizontal", "the picture")}
<div class="sat-bottom">
  <section>
    <header><b class="sat-source-title"></b> <span class="sat-before"></span></header>
    <div class="sat-source" tabindex="0" role="group" aria-label="Source"></div>
  </section>
  ${splitter("vertical", "the source")}
  <section>
    <header><b>Listing</b> <span class="sat-headline"></span></header>
    <div class="sat-listing" tabindex="0" role="group" aria-label="Listing"></div>
  </section>
  ${splitter("vertical", "the details")}
  <section>
    <header><b>Why this form</b></header>
    <div class="sat-details" tabindex="0" role="group" aria-label="Why this form"></div>
  </section>
</div>
<div class="sat-foot sat-muted"><span class="sat-caption" role="status"></span> <span class="sat-method"></span></div>`;
const [MOST_CLASSES, FEWEST_CLASSES, PAN_PIXELS] = [30, 4, 60];
const NOTHING = { eclass: null, place: null, line: null };

class Viewer {
  constructor(root, scene) {
    root.innerHTML = TEMPLATE;
    Object.assign(this, { root, scene, past: [], future: [], hits: [], drawn: {} });
    scene.targets.forEach((target) => (target.frames &&= target.frames.map((data) => new Frame(data))));
    const part = (this.part = (name) => root.querySelector(`.sat-${name}`));
    const [target] = scene.targets;
    // The state is replaced and never changed, so that the way back is a list of states.
    this.state = { target, iteration: target.frames.length - 1, outlook: null, selection: NOTHING };

    this.camera = new Camera(part("canvas"), part("paper"));
    this.picture = new Picture(part("paper"), this);
    this.source = new SourcePane(part("source"), (place, isByKey) => this.selectPlace(place, isByKey));
    this.listing = new ListingPane(part("listing"), (line, isByKey) => this.selectLine(line, isByKey));
    part("name").textContent = scene.name;
    part("keys").append(
      ...Object.entries(KEYS).flatMap(([keys, text]) => [element("dt", "", keys), element("dd", "", text)]),
    );
    this.buttons = new Map(scene.targets.map((each) => [each, this.targetButton(each)]));
    root.querySelectorAll(".sat-splitter").forEach(makeSplitter);
    this.showAssembly(!this.frame.outputs.length); // a kernel may have no arithmetic
    this.listen();
    this.listenToKeys();
    // A notebook gives the view its size only later.
    new ResizeObserver(() => this.resized()).observe(part("canvas"));
  }

  get frame() {
    return this.state.target.frames[this.state.iteration];
  }

  get selected() {
    return this.frame.find(this.state.selection.eclass);
  }

  targetButton(target) {
    const made = button("", target.error ? target.name : `${target.name}: ${target.cost}`, () => this.switchTo(target));
    return this.part("targets").appendChild(
      Object.assign(made, { disabled: !!target.error, title: target.error ?? "" }),
    );
  }

  listen() {
    const { part, camera } = this;
    const classAt = (event) => Number(event.target.closest(".eclass")?.dataset.class ?? NaN);
    const clicks = {
      earlier: () => this.step(-1),
      later: () => this.step(1),
      back: () => this.travel(this.past, this.future),
      forward: () => this.travel(this.future, this.past),
      start: () => this.startFrom(this.selected),
      in: () => camera.zoom(ZOOM_STEP),
      out: () => camera.zoom(1 / ZOOM_STEP),
      fit: () => camera.fit(this.picture.bounds),
      extracted: () => this.look({ forms: (this.chosenForms = this.state.outlook.forms ? 0 : USUAL_FORMS) }),
      help: () => (part("help").ariaExpanded = !part("keys").toggleAttribute("hidden")),
      "previous-hit": () => this.visitHit(-1),
      "next-hit": () => this.visitHit(1),
      "show-graph": () => this.showAssembly(false),
      "show-assembly": () => this.showAssembly(true),
      canvas: (event) => camera.wasDragged || this.select(classAt(event) >= 0 ? classAt(event) : null),
      assembly: (event) => event.target.dataset.place && this.selectPlace(Number(event.target.dataset.place)),
    };
    Object.entries(clicks).forEach(([name, action]) => part(name).addEventListener("click", action));
    part("canvas").ondblclick = (event) =>
      classAt(event) >= 0 && !event.target.closest("button") && this.toggle(classAt(event));
    part("iteration").oninput = (event) => this.step(event.target.value - this.state.iteration);
    part("outputs").onchange = ({ target: { value } }) =>
      value < 0 ? this.startFrom(null) : this.select(this.frame.outputs[value]);
    part("search").oninput = () => this.search();
  }

  listenToKeys() {
    const { part, camera } = this;
    const press = (name) => () => part(name).click();
    const onSelected = (action) => () => this.selected !== null && action(this.selected);
    const walk = (next) => () => {
      const eclass = this.selected === null ? [...this.picture.shown.keys()][0] : next(this.selected);
      if (eclass !== undefined) this.select(eclass, {}, true);
    };
    const shownFirst = (classes) => classes.find((eclass) => this.picture.shown.has(eclass)) ?? classes[0];
    const usable = this.scene.targets.filter((target) => !target.error);
    onKeys(this.root, {
      "/": () => part("search").select(),
      "?": press("help"),
      "[": press("earlier"),
      "]": press("later"),
      "+": press("in"),
      "=": press("in"),
      "-": press("out"),
      0: press("fit"),
      x: press("extracted"),
      Backspace: press("back"),
      "Shift+Backspace": press("forward"),
      Escape: () => this.select(null),
      a: onSelected((eclass) => this.toggleForms(eclass)),
      f: press("start"),
      o: () => this.startFrom(null),
      t: () => this.switchTo(usable[(usable.indexOf(this.state.target) + 1) % usable.length]),
    });
    onKeys(part("canvas"), {
      ArrowLeft: walk((eclass) => shownFirst(this.frame.usersOf(eclass))),
      ArrowRight: walk((eclass) => shownFirst(this.frame.operandsOf(eclass))),
      ArrowUp: walk((eclass) => this.picture.neighbour(eclass, -1)),
      ArrowDown: walk((eclass) => this.picture.neighbour(eclass, 1)),
      "Shift+ArrowLeft": () => camera.pan(PAN_PIXELS, 0),
      "Shift+ArrowRight": () => camera.pan(-PAN_PIXELS, 0),
      "Shift+ArrowUp": () => camera.pan(0, PAN_PIXELS),
      "Shift+ArrowDown": () => camera.pan(0, -PAN_PIXELS),
      Enter: onSelected((eclass) => this.expand(eclass)),
      " ": onSelected((eclass) => this.toggle(eclass)),
    });
    onKeys(part("search"), {
      Enter: press("next-hit"),
      "Shift+Enter": press("previous-hit"),
      Escape: () => part("canvas").focus(),
    });
  }

  // What the reader does

  select(eclass, { place = null, line = null } = {}, isByKey = false) {
    if (eclass === null || this.picture.shown.has(eclass))
      this.update({ selection: { eclass, place, line } }, !isByKey);
    else this.startFrom(eclass, { eclass, place, line });
    if (eclass !== null) this.camera.reveal(this.picture.boxes.get(eclass));
  }

  selectLine(line, isByKey) {
    this.select(this.frame.listing[line][1], { line }, isByKey);
  }

  selectPlace(place, isByKey) {
    this.select(this.classesAt(place)[0] ?? null, { place }, isByKey);
  }

  // A value that rewriting removed is stood for by the nearest one around it.
  classesAt(place) {
    const { classes } = this.frame;
    while (place !== undefined && !classes[place]?.length) place = this.state.target.enclosing[place];
    return classes[place] ?? [];
  }

  // A collapsed class comes back as it was. Any other, or one that had nothing below it, gets all its operands.
  expand(eclass) {
    const { outlook } = this.state;
    const closed = this.without("closed", eclass);
    const shown = shownRows(this.frame, { ...outlook, closed }, eclass);
    const isRestored =
      this.picture.isCollapsed(eclass) && this.frame.operandsOf(eclass).every((each) => shown.has(each));
    this.look({ closed, opened: isRestored ? outlook.opened : [...outlook.opened, eclass] }, eclass);
  }

  collapse(eclass) {
    this.look({ closed: [...this.state.outlook.closed, eclass] }, eclass);
  }

  toggle(eclass) {
    if (this.picture.isCollapsed(eclass)) this.expand(eclass);
    else this.collapse(eclass);
  }

  toggleForms(eclass) {
    const full = this.without("full", eclass);
    const isFull = full.length < this.state.outlook.full.length;
    this.look({ full: isFull ? full : [...full, eclass], closed: this.without("closed", eclass) }, eclass);
  }

  without(name, eclass) {
    return this.state.outlook[name].filter((each) => this.frame.find(each) !== eclass);
  }

  look(changes, eclass = this.selected) {
    const selection = eclass === this.selected ? this.state.selection : { ...NOTHING, eclass };
    this.update({ outlook: { ...this.state.outlook, ...changes }, selection }, true);
    if (eclass === null) return;
    const around = this.picture.edges.filter(({ from }) => from === eclass).map(({ to }) => to);
    [...around, eclass].forEach((each) => this.camera.reveal(this.picture.boxes.get(each)));
  }

  step(by) {
    this.update({ iteration: clamp(this.state.iteration + by, 0, this.state.target.frames.length - 1) }, false);
    this.camera.isMoved = true; // a change of size must not undo the reader's view either
  }

  // Another target has another e-graph, so the selection goes by way of the source.
  switchTo(target) {
    const place = this.state.selection.place ?? this.frame.places[this.selected] ?? null;
    this.remember();
    this.state = { ...this.state, target, iteration: target.frames.length - 1, selection: NOTHING };
    this.open(null);
    if (place !== null) this.select(this.classesAt(place)[0] ?? null, { place }, true);
  }

  startFrom(focus, selection = focus === null ? NOTHING : this.state.selection) {
    this.remember();
    this.state = { ...this.state, selection };
    this.open(focus);
  }

  // Shows as much as fits at a size that can be read: first without other forms, then with fewer classes.
  open(focus) {
    const { classCount } = this.scene;
    const outlook = { focus, count: classCount ?? MOST_CLASSES, opened: [], closed: [], full: [] };
    outlook.forms = this.chosenForms ?? USUAL_FORMS;
    for (;;) {
      this.picture.draw(this.frame, outlook, this.selected, null);
      const count = Math.min(outlook.count, this.picture.shown.size);
      if (classCount || this.camera.scaleFor(this.picture.bounds) >= READABLE_ZOOM) break;
      if (outlook.forms && !this.chosenForms) outlook.forms = 0;
      else if (count > FEWEST_CLASSES) outlook.count = count - Math.ceil(count / 8);
      else break;
    }
    this.update({ outlook }, false);
    this.camera.fit(this.picture.bounds);
  }

  resized() {
    if (!this.part("canvas").clientWidth) return;
    if (!this.state.outlook) this.open(null);
    else if (!this.camera.isMoved) this.camera.fit(this.picture.bounds);
  }

  showAssembly(isShown) {
    this.root.classList.toggle("sat-with-assembly", isShown);
    this.part("show-assembly").ariaPressed = isShown;
    this.part("show-graph").ariaPressed = !isShown;
    if (this.state.outlook) this.highlight();
  }

  // The way back

  here() {
    const { x, y } = this.picture.bounds;
    return { state: this.state, camera: this.camera.position, corner: [x, y] };
  }

  remember() {
    this.past.push(this.here());
    this.future.length = 0;
  }

  travel(from, to) {
    to.push(this.here());
    const {
      state,
      camera: [x, y, scale],
      corner,
    } = from.pop();
    this.update(state, false);
    const { bounds } = this.picture;
    this.camera.move(x + (corner[0] - bounds.x) * scale, y + (corner[1] - bounds.y) * scale, scale);
  }

  // Searching

  search() {
    const [words, { frame }] = [this.part("search").value.trim().toLowerCase(), this];
    const holds = (text) => text?.toLowerCase().includes(words);
    const classes = words ? Object.keys(frame.cards).map(Number) : [];
    const output = frame.outputs[words.match(/^out(?:put)? *(\d+)$/)?.[1]];
    const named = output === undefined ? classes.filter((eclass) => frame.name(eclass) === words) : [output];
    const isHit = (eclass) =>
      holds(frame.cards[eclass].title) || frame.cards[eclass].rows.some((row) => holds(row.text) || holds(row.origin));
    const toClass = (eclass) => () => this.select(eclass, {}, true);
    const instructions = [...this.part("assembly").querySelectorAll("pre span")];
    const inAssembly = instructions
      .filter((each) => holds(each.textContent))
      .map((each) => () => this.visitInstruction(each));
    this.hits = !words
      ? []
      : [
          ...(this.part("show-assembly").ariaPressed === "true" ? inAssembly.splice(0) : []),
          ...named.map(toClass),
          ...frame.listing.flatMap(([text], line) => (holds(text) ? [() => this.selectLine(line, true)] : [])),
          ...this.source.search(words).map((place) => () => this.selectPlace(place, true)),
          ...classes.filter((eclass) => !named.includes(eclass) && isHit(eclass)).map(toClass),
          ...inAssembly,
        ];
    this.hit = null;
    this.part("hits").textContent = words && counted(this.hits.length, "hit");
  }

  visitInstruction(instruction) {
    this.showAssembly(true);
    if (instruction.dataset.place) this.selectPlace(Number(instruction.dataset.place), true);
    instruction.closest("details")?.setAttribute("open", "");
    mark(this.part("assembly"), "sat-found", [instruction]);
    reveal(this.part("assembly"), [instruction]);
  }

  visitHit(by) {
    const { length } = this.hits;
    if (!length) return;
    this.hit = ((this.hit ?? (by > 0 ? -1 : 0)) + by + length) % length;
    this.part("hits").textContent = `${this.hit + 1} of ${length}`;
    this.hits[this.hit]();
  }

  // Showing the state

  update(changes, isRemembered) {
    if (isRemembered) this.remember();
    const hadFocus = this.root.contains(this.root.getRootNode().activeElement);
    this.state = { ...this.state, ...changes };
    const { part, frame, drawn, picture, selected } = this;
    const { target, outlook } = this.state;
    if (target !== drawn.target) this.showTarget(target);
    if (frame !== drawn.frame) this.showFrame(frame);
    if (frame !== drawn.frame || outlook !== drawn.outlook || (selected !== null && !picture.shown.has(selected))) {
      picture.draw(frame, outlook, selected, selected ?? frame.find(outlook.focus) ?? frame.outputs[0]);
    }
    this.drawn = { target, frame, outlook };
    part("extracted").checked = !outlook.forms;
    part("start").disabled = selected === null;
    part("back").disabled = !this.past.length;
    part("forward").disabled = !this.future.length;
    const outputs = frame.outputs.filter((eclass) => picture.shown.has(eclass)).length;
    const some =
      outlook.focus === null && outputs < frame.outputs.length
        ? `, and ${outputs} of ${counted(frame.outputs.length, "output")}`
        : "";
    part("caption").textContent = `${frame.size} The picture shows ${counted(picture.shown.size, "class")}${some}.`;
    this.highlight();
    // The focused button may be gone or disabled, and the keys must go on working.
    const focused = this.root.getRootNode().activeElement;
    if (hadFocus && (!focused || focused.disabled)) part("canvas").focus({ preventScroll: true });
  }

  showTarget(target) {
    const { part } = this;
    this.buttons.forEach((each, its) => (each.ariaPressed = its === target));
    this.source.show(target.source);
    part("source-title").textContent = target.source.title;
    part("before").textContent = `before: ${target.before}`;
    part("method").textContent = target.method;
    part("iteration").max = target.frames.length - 1;
    part("tabs").hidden = !target.frames.some((frame) => frame.assembly);
    const outputs = target.frames[0].outputs.map((_, k) => new Option(`out ${k}`, k));
    part("outputs").replaceChildren(new Option("All outputs", -1), ...outputs, new Option("Go to…", ""));
    part("outputs").lastChild.hidden = true;
  }

  showFrame(frame) {
    const {
      part,
      state: { iteration, target },
    } = this;
    const last = target.frames.length - 1;
    part("iteration").value = iteration;
    part("step").textContent = `iteration ${iteration} of ${last}`;
    part("earlier").disabled = iteration === 0;
    part("later").disabled = iteration === last;
    part("headline").textContent = `${iteration === last ? "after" : `at iteration ${iteration}`}: ${frame.headline}`;
    part("assembly").innerHTML = frame.assembly;
    this.listing.show(frame.listing);
    this.search();
  }

  highlight() {
    const { part, frame, selected } = this;
    const { eclass, place: chosenPlace, line } = this.state.selection;
    const place = chosenPlace ?? frame.places[selected] ?? null;
    const rows = frame.cards[selected]?.rows ?? [];
    const computing = new Set(selected === null ? [] : [selected, ...rows.map((row) => row.computedIn ?? selected)]);
    const linesWhere = (test) => frame.listing.flatMap(([, each], k) => (each !== null && test(each) ? [k] : []));
    const isLineKept = line !== null && frame.listing[line]?.[1] === selected;
    // The work of a value that the code doesn't compute is in the lines of the nearest one around it.
    let related = [];
    for (let around = place; around != null && !related.length; around = this.state.target.enclosing[around]) {
      related = linesWhere((each) => frame.places[each] === around);
      if (rows.some(isExtracted)) break;
    }
    this.listing.highlight([...(isLineKept ? [line] : []), ...linesWhere((each) => computing.has(each))], related);
    this.source.highlight(place);
    this.picture.highlight(selected);
    const inAssembly = [...part("assembly").querySelectorAll(`[data-place="${place}"]`)];
    mark(part("assembly"), "sat-selected", inAssembly);
    reveal(part("assembly"), inAssembly);
    part("outputs").value = frame.outputs.includes(selected) ? frame.outputs.indexOf(selected) : "";
    part("details").replaceChildren(
      ...details(frame, selected, this.note(eclass, chosenPlace, line), (each) => this.select(each)),
    );
  }

  note(eclass, place, line) {
    if (eclass !== null && this.selected === null) return "The selected class does not exist yet in this iteration.";
    if (eclass === null && line !== null) return "This line only copies or waits, which is not counted.";
    if (eclass !== null && place === null && !(this.selected in this.frame.places))
      return "It comes from no part of the source.";
    if (place === null || this.frame.classes[place]?.length) return "";
    return eclass === null
      ? "No class of the e-graph comes from here."
      : "Rewriting removed this value. Shown is the one that used it.";
  }
}

// `packed` is JSON, as gzip in base64. Whatever the host holds stays on show until the view is ready.
async function mount(host, packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const scene = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  if (host.shadowRoot) return;
  host.dataset.lmSuppressShortcuts = "true"; // or JupyterLab would take the keys as commands on the cell
  const root = element("div", "sat-viewer");
  host.attachShadow({ mode: "open" }).append(element("style", "", STYLE), root);
  new Viewer(root, scene);
}
