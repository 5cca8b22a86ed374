// Pans and zooms the paper within the canvas. A box is {x, y, width, height} on the paper.

const [LEAST_ZOOM, READABLE_ZOOM, FITTED_ZOOM, MOST_ZOOM, ZOOM_STEP] = [0.02, 0.75, 1.15, 4, 1.3];
const [DRAG_PIXELS, BORDER] = [4, 10];

class Camera {
  constructor(canvas, paper) {
    Object.assign(this, { canvas, paper, x: 0, y: 0, scale: 1, isMoved: false, wasDragged: false });
    canvas.addEventListener("pointerdown", () => Object.assign(this, { wasDragged: false, travel: 0 }));
    canvas.addEventListener("pointermove", (event) => this.drag(event));
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
  }

  get position() {
    return [this.x, this.y, this.scale];
  }

  drag(event) {
    if (event.buttons !== 1) return;
    this.travel += Math.hypot(event.movementX, event.movementY);
    if (!(this.travel > DRAG_PIXELS)) return;
    this.wasDragged = true;
    this.canvas.setPointerCapture(event.pointerId);
    this.pan(event.movementX, event.movementY);
  }

  wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return; // a plain scroll belongs to the notebook
    event.preventDefault();
    const box = this.canvas.getBoundingClientRect();
    this.zoom(ZOOM_STEP ** clamp(-event.deltaY / 40, -1, 1), event.clientX - box.left, event.clientY - box.top);
  }

  move(x, y, scale = this.scale) {
    Object.assign(this, { x, y, scale, isMoved: true });
    this.paper.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
  }

  pan(right, down) {
    this.move(this.x + right, this.y + down);
  }

  zoom(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const scale = clamp(this.scale * factor, LEAST_ZOOM, MOST_ZOOM);
    this.move(x - ((x - this.x) * scale) / this.scale, y - ((y - this.y) * scale) / this.scale, scale);
  }

  // The largest scale at which all of the box is seen.
  scaleFor(box) {
    const { clientWidth, clientHeight } = this.canvas;
    return Math.min((clientWidth - 2 * BORDER) / box.width, (clientHeight - 2 * BORDER) / box.height);
  }

  fit(box) {
    const scale = clamp(this.scaleFor(box), LEAST_ZOOM, FITTED_ZOOM);
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    this.move(this.canvas.clientWidth / 2 - x * scale, this.canvas.clientHeight / 2 - y * scale, scale);
    this.isMoved = false;
  }

  // Pans as little as it takes to see the box, or else its top left.
  reveal(box) {
    const shift = (offset, start, size, room) => {
      const near = offset + start * this.scale;
      return Math.max(BORDER - near, Math.min(0, room - BORDER - near - size * this.scale));
    };
    const right = shift(this.x, box.x, box.width, this.canvas.clientWidth);
    const down = shift(this.y, box.y, box.height, this.canvas.clientHeight);
    if (Math.hypot(right, down) > 1) this.pan(right, down);
  }
}
