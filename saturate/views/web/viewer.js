// Holds the reader's state, and keeps the picture, the source, the listing and the details in step with it.

const [MOST_CLASSES, FEWEST_CLASSES] = [30, 4];
// A selection is a class, with the place in the source or the line of the listing if the reader chose one of those.
const NOTHING = { eclass: null, place: null, line: null };

class Viewer {
  constructor(root, scene) {
    root.innerHTML = TEMPLATE;
    Object.assign(this, { root, scene, past: [], future: [], drawn: {}, search: new Search(this) });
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
    listenToMouse(this);
    listenToKeys(this);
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

  // What the reader does

  // Moves by key are many and small, so the way back skips them unless the picture starts anew.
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
    this.root.classList.toggle("sat-with-assembly", (this.isAssemblyShown = isShown));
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
    const { state, camera, corner } = from.pop();
    const [x, y, scale] = camera;
    this.update(state, false);
    const { bounds } = this.picture;
    this.camera.move(x + (corner[0] - bounds.x) * scale, y + (corner[1] - bounds.y) * scale, scale);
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
    const { part } = this;
    const { iteration, target } = this.state;
    const last = target.frames.length - 1;
    part("iteration").value = iteration;
    part("step").textContent = `iteration ${iteration} of ${last}`;
    part("earlier").disabled = iteration === 0;
    part("later").disabled = iteration === last;
    part("headline").textContent = `${iteration === last ? "after" : `at iteration ${iteration}`}: ${frame.headline}`;
    part("assembly").innerHTML = frame.assembly;
    this.listing.show(frame.listing);
    this.search.run();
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
    const outputs = part("outputs");
    if (frame.outputs[outputs.value] !== selected)
      outputs.value = frame.outputs.includes(selected) ? frame.outputs.indexOf(selected) : "";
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
