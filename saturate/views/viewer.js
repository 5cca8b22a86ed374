// Pans, zooms, folds and steps through the frames that viewer.py laid out.
// Only TEMPLATE and the frames' SVG, which svg.py escapes, are ever parsed as markup.

const TEMPLATE = `
<div class="sat-bar">
  <b class="sat-name"></b>
  <span class="sat-targets" role="group" aria-label="Target"></span>
  <span>
    <button class="sat-back" aria-label="Previous iteration">&lsaquo;</button>
    <input class="sat-iteration" type="range" min="0" aria-label="Iteration">
    <button class="sat-forward" aria-label="Next iteration">&rsaquo;</button>
    <span class="sat-step"></span>
  </span>
  <label><input class="sat-extracted" type="checkbox"> extracted only</label>
  <span class="sat-zoom">
    <button class="sat-out" aria-label="Zoom out">&minus;</button>
    <button class="sat-in" aria-label="Zoom in">+</button>
    <button class="sat-fit">Fit</button>
  </span>
</div>
<div class="sat-main">
  <div class="sat-canvas"><div class="sat-paper"></div></div>
  <div class="sat-side">
    <b class="sat-headline"></b>
    <div class="sat-listing"></div>
    <div class="sat-details"></div>
  </div>
</div>
<div class="sat-foot">
  <span class="sat-caption" role="status"></span>
  <span class="sat-legend">
    <i class="sat-chosen"></i>extracted <i class="sat-fused"></i>fused into its user
    <i class="sat-new"></i>new in this iteration
  </span>
</div>`;
const HINT = "Click a class for the rules behind its nodes; double-click to fold it. Drag to pan; Ctrl+scroll to zoom.";
const [LEAST_ZOOM, READABLE_ZOOM, FITTED_ZOOM, MOST_ZOOM, ZOOM_STEP] = [0.05, 0.75, 1.25, 4, 1.3];
const DRAG_PIXELS = 4;

function element(tag, className, textContent = "") {
  return Object.assign(document.createElement(tag), { className, textContent });
}

class Camera {
  constructor(canvas, paper) {
    Object.assign(this, { canvas, paper, x: 0, y: 0, scale: 1, isMoved: false, wasDragged: false });
    canvas.addEventListener("pointerdown", () => Object.assign(this, { wasDragged: false, travel: 0 }));
    canvas.addEventListener("pointermove", (event) => this.drag(event));
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
  }

  drag(event) {
    if (event.buttons !== 1) return;
    this.travel += Math.hypot(event.movementX, event.movementY);
    if (!(this.travel > DRAG_PIXELS)) return;
    this.wasDragged = true;
    this.canvas.setPointerCapture(event.pointerId);
    this.move(this.x + event.movementX, this.y + event.movementY);
  }

  wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return; // a plain scroll belongs to the notebook
    event.preventDefault();
    const box = this.canvas.getBoundingClientRect();
    const steps = Math.max(-1, Math.min(1, -event.deltaY / 40));
    this.zoom(ZOOM_STEP ** steps, event.clientX - box.left, event.clientY - box.top);
  }

  move(x, y, scale = this.scale) {
    Object.assign(this, { x, y, scale, isMoved: true });
    this.paper.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
  }

  zoom(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const scale = Math.max(LEAST_ZOOM, Math.min(MOST_ZOOM, this.scale * factor));
    this.move(x - ((x - this.x) * scale) / this.scale, y - ((y - this.y) * scale) / this.scale, scale);
  }

  // What doesn't fit at the least zoom starts from the left, where the outputs are.
  fit(least) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const { offsetWidth: wide, offsetHeight: high } = this.paper;
    if (!width || !wide) return;
    const scale = Math.max(least, Math.min(FITTED_ZOOM, width / wide, height / high));
    this.move(Math.max(0, (width - wide * scale) / 2), (height - high * scale) / 2, scale);
    this.isMoved = false;
  }

  reveal(card) {
    const [view, box] = [this.canvas.getBoundingClientRect(), card.getBoundingClientRect()];
    if (box.left >= view.left && box.right <= view.right && box.top >= view.top && box.bottom <= view.bottom) return;
    this.move(
      this.x + (view.left + view.right - box.left - box.right) / 2,
      this.y + (view.top + view.bottom - box.top - box.bottom) / 2,
    );
  }
}

class Viewer {
  constructor(root, scene) {
    root.innerHTML = TEMPLATE;
    this.part = (name) => root.querySelector(`.sat-${name}`);
    this.all = (selector) => [...root.querySelectorAll(selector)];
    this.camera = new Camera(this.part("canvas"), this.part("paper"));
    Object.assign(this, { target: scene.targets[0], folded: new Set(), selected: null });
    this.last = this.iteration = this.part("iteration").max = this.target.frames.length - 1;
    this.part("name").textContent = scene.name;
    this.buttons = new Map(scene.targets.map((target) => [target, this.addTarget(target)]));
    this.listen();
    this.show();
  }

  addTarget(target) {
    const button = this.part("targets").appendChild(element("button", "", target.name));
    Object.assign(button, { disabled: "error" in target, title: target.error ?? target.headline });
    button.onclick = () => {
      this.target = target;
      this.show();
    };
    return button;
  }

  listen() {
    const { part, camera } = this;
    const classAt = (event) => event.target.closest(".eclass")?.dataset.class ?? null;
    part("iteration").oninput = (event) => this.stepTo(Number(event.target.value));
    part("back").onclick = () => this.stepTo(this.iteration - 1);
    part("forward").onclick = () => this.stepTo(this.iteration + 1);
    part("extracted").onchange = () => {
      this.iteration = this.last;
      this.show();
    };
    part("in").onclick = () => camera.zoom(ZOOM_STEP);
    part("out").onclick = () => camera.zoom(1 / ZOOM_STEP);
    part("fit").onclick = () => camera.fit(0);
    part("canvas").onclick = (event) => camera.wasDragged || this.select(classAt(event));
    part("canvas").ondblclick = (event) => classAt(event) && this.toggle(classAt(event));
  }

  stepTo(iteration) {
    this.iteration = iteration;
    this.part("extracted").checked = false;
    this.show();
  }

  show() {
    const { part, target, iteration, last } = this;
    this.frame = part("extracted").checked ? target.extracted : target.frames[iteration];
    part("paper").innerHTML = this.frame.svg;
    part("iteration").value = iteration;
    part("step").textContent = `iteration ${iteration} of ${last}`;
    part("back").disabled = iteration === 0;
    part("forward").disabled = iteration === last;
    part("headline").textContent = target.headline;
    this.buttons.forEach((button, each) => button.setAttribute("aria-pressed", each === target));
    part("listing").replaceChildren(...target.listing.map(([text, eclass]) => this.line(text, eclass)));
    this.fold();
    this.select(this.selected);
    this.camera.fit(READABLE_ZOOM);
  }

  line(text, eclass) {
    const line = element("div", "sat-line", text);
    line.dataset.class = eclass;
    line.onclick = () => {
      this.select(eclass);
      this.all(".eclass.sat-selected:not(.sat-hidden)").forEach((card) => this.camera.reveal(card));
    };
    return line;
  }

  select(eclass) {
    const card = this.frame.cards[eclass];
    this.selected = card ? eclass : null;
    for (const item of this.all("[data-class], .edge")) {
      const { from, to, class: own } = item.dataset;
      item.classList.toggle("sat-selected", [from, to, own].includes(this.selected));
    }
    if (!card) {
      const text = eclass ? "That class is not in this picture." : HINT;
      this.part("details").replaceChildren(element("span", "sat-muted", text));
      return;
    }
    const button = element("button", "sat-fold", this.folded.has(eclass) ? "Unfold" : "Fold");
    button.onclick = () => this.toggle(eclass);
    const rows = card.rows.flatMap(([text, origin]) => [element("div", "sat-code", text), element("div", "sat-muted", origin)]);
    this.part("details").replaceChildren(button, element("b", "", card.title), ...rows);
  }

  toggle(eclass) {
    if (!this.folded.delete(eclass)) this.folded.add(eclass);
    this.fold();
    this.select(eclass);
  }

  // A folded class hides its nodes, and the classes that only it leads to.
  fold() {
    const { folded, frame } = this;
    const edges = this.all(".edge");
    const reach = (starts, stops) => {
      const reached = new Set(starts);
      for (const eclass of reached) {
        if (stops.has(eclass)) continue;
        edges.filter((edge) => edge.dataset.from === eclass).forEach((edge) => reached.add(edge.dataset.to));
      }
      return reached;
    };
    const classes = Object.keys(frame.cards);
    const outputs = classes.filter((eclass) => frame.cards[eclass].isOutput);
    const joined = reach(outputs, new Set());
    const visible = reach([...outputs, ...classes.filter((eclass) => !joined.has(eclass))], folded);
    for (const card of this.all(".eclass")) {
      card.classList.toggle("sat-hidden", !visible.has(card.dataset.class));
      card.classList.toggle("sat-folded", folded.has(card.dataset.class));
    }
    for (const edge of edges) {
      edge.classList.toggle("sat-hidden", !visible.has(edge.dataset.from) || folded.has(edge.dataset.from));
    }
    const hidden = classes.length - visible.size;
    this.part("caption").textContent = frame.caption + (hidden ? ` Folded away: ${hidden} more.` : "");
  }
}

function mount(parent, scene) {
  const viewer = new Viewer(parent.appendChild(element("div", "sat-viewer")), scene);
  // A notebook gives the view its size only later.
  const observer = new ResizeObserver(() => viewer.camera.isMoved || viewer.camera.fit(READABLE_ZOOM));
  observer.observe(viewer.part("canvas"));
  return () => observer.disconnect();
}

export default { render: ({ model, el }) => mount(el, model.get("scene")) };
