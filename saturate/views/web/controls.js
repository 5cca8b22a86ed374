// What each button and key does.

const PAN_PIXELS = 60;

function listenToMouse(viewer) {
  const { part, camera } = viewer;
  const classAt = (event) => Number(event.target.closest(".eclass")?.dataset.class ?? NaN);
  const clicks = {
    earlier: () => viewer.step(-1),
    later: () => viewer.step(1),
    back: () => viewer.travel(viewer.past, viewer.future),
    forward: () => viewer.travel(viewer.future, viewer.past),
    start: () => viewer.startFrom(viewer.selected),
    in: () => camera.zoom(ZOOM_STEP),
    out: () => camera.zoom(1 / ZOOM_STEP),
    fit: () => camera.fit(viewer.picture.bounds),
    extracted: () => viewer.look({ forms: (viewer.chosenForms = viewer.state.outlook.forms ? 0 : USUAL_FORMS) }),
    help: () => (part("help").ariaExpanded = !part("keys").toggleAttribute("hidden")),
    "previous-hit": () => viewer.search.visit(-1),
    "next-hit": () => viewer.search.visit(1),
    "show-graph": () => viewer.showAssembly(false),
    "show-assembly": () => viewer.showAssembly(true),
    canvas: (event) => camera.wasDragged || viewer.select(classAt(event) >= 0 ? classAt(event) : null),
    assembly: (event) => event.target.dataset.place && viewer.selectPlace(Number(event.target.dataset.place)),
  };
  Object.entries(clicks).forEach(([name, action]) => part(name).addEventListener("click", action));
  part("canvas").ondblclick = (event) =>
    classAt(event) >= 0 && !event.target.closest("button") && viewer.toggle(classAt(event));
  part("iteration").oninput = (event) => viewer.step(event.target.value - viewer.state.iteration);
  part("outputs").onchange = ({ target: { value } }) =>
    value < 0 ? viewer.startFrom(null) : viewer.select(viewer.frame.outputs[value]);
  part("search").oninput = () => viewer.search.run();
}

function listenToKeys(viewer) {
  const { part, camera } = viewer;
  const press = (name) => () => part(name).click();
  const onSelected = (action) => () => viewer.selected !== null && action(viewer.selected);
  const walk = (next) => () => {
    const eclass = viewer.selected === null ? [...viewer.picture.shown.keys()][0] : next(viewer.selected);
    if (eclass !== undefined) viewer.select(eclass, {}, true);
  };
  const shownFirst = (classes) => classes.find((eclass) => viewer.picture.shown.has(eclass)) ?? classes[0];
  const usable = viewer.scene.targets.filter((target) => !target.error);
  onKeys(viewer.root, {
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
    Escape: () => viewer.select(null),
    a: onSelected((eclass) => viewer.toggleForms(eclass)),
    f: press("start"),
    o: () => viewer.startFrom(null),
    t: () => viewer.switchTo(usable[(usable.indexOf(viewer.state.target) + 1) % usable.length]),
  });
  onKeys(part("canvas"), {
    ArrowLeft: walk((eclass) => shownFirst(viewer.frame.usersOf(eclass))),
    ArrowRight: walk((eclass) => shownFirst(viewer.frame.operandsOf(eclass))),
    ArrowUp: walk((eclass) => viewer.picture.neighbour(eclass, -1)),
    ArrowDown: walk((eclass) => viewer.picture.neighbour(eclass, 1)),
    "Shift+ArrowLeft": () => camera.pan(PAN_PIXELS, 0),
    "Shift+ArrowRight": () => camera.pan(-PAN_PIXELS, 0),
    "Shift+ArrowUp": () => camera.pan(0, PAN_PIXELS),
    "Shift+ArrowDown": () => camera.pan(0, -PAN_PIXELS),
    Enter: onSelected((eclass) => viewer.expand(eclass)),
    " ": onSelected((eclass) => viewer.toggle(eclass)),
  });
  onKeys(part("search"), {
    Enter: press("next-hit"),
    "Shift+Enter": press("previous-hit"),
    Escape: () => part("canvas").focus(),
  });
}
