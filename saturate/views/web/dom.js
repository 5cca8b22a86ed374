// Text from a scene only ever becomes text nodes. The one exception is a kernel's assembly, which Python escapes.

function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children) made.append(child);
  return made;
}

function button(className, text, action, label) {
  const made = element("button", className, text);
  made.onclick = (event) => {
    event.stopPropagation();
    action();
  };
  if (label) made.title = made.ariaLabel = label;
  return made;
}

function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}

// `actions` are by key, as in "ArrowUp" or "Shift+ArrowUp". Keys that are typed into a text field stay there.
function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    const isTyped = event.target.type === "search" && event.target !== target;
    const isCommand = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    const action = (event.shiftKey && actions[`Shift+${event.key}`]) || actions[event.key];
    if (!action || isTyped || isCommand) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  });
}

// Scrolls to the first item unless one is in sight. Unlike scrollIntoView, it leaves the notebook where it is.
function reveal(pane, items) {
  const { top, left } = pane.getBoundingClientRect();
  const boxes = items.map((item) => item.getBoundingClientRect());
  const isLevel = (box) => box.top >= top && box.bottom <= top + pane.clientHeight;
  const isAbreast = (box) => box.right > left && box.left < left + pane.clientWidth;
  if (!boxes.length || boxes.some((box) => isLevel(box) && isAbreast(box))) return;
  if (!isLevel(boxes[0])) pane.scrollTop += boxes[0].top - top - pane.clientHeight / 2;
  if (!isAbreast(boxes[0])) pane.scrollLeft += boxes[0].left - left - pane.clientWidth / 2;
}

// Dragging the bar, or an arrow key on it, trades room between the panes on either side.
function makeSplitter(bar) {
  const [first, second] = [bar.previousElementSibling, bar.nextElementSibling];
  const isUpright = bar.ariaOrientation === "vertical";
  const size = (pane) => (isUpright ? pane.offsetWidth : pane.offsetHeight);
  const share = (pane) => Number(getComputedStyle(pane).flexGrow);
  const resize = (wanted) => {
    const [room, shares] = [size(first) + size(second), share(first) + share(second)];
    const part = clamp(wanted / room, 0.04, 0.96);
    [first.style.flexGrow, second.style.flexGrow] = [part * shares, (1 - part) * shares];
    bar.ariaValueNow = Math.round(100 * part);
  };
  bar.onpointerdown = (down) => {
    const start = size(first);
    bar.setPointerCapture(down.pointerId);
    bar.onpointermove = (move) =>
      resize(start + (isUpright ? move.clientX - down.clientX : move.clientY - down.clientY));
  };
  bar.onlostpointercapture = () => (bar.onpointermove = null);
  const [less, more] = [-40, 40].map((step) => () => resize(size(first) + step));
  onKeys(bar, { ArrowLeft: less, ArrowUp: less, ArrowRight: more, ArrowDown: more });
}
