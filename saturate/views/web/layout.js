// Places cards in columns, users left of their operands. Graphviz draws the still pictures, but here the
// reader decides what is shown, with no Python at hand.

const [COLUMN_GAP, CARD_GAP, LANE_GAP, HEAD_MIDDLE, SWEEPS] = [34, 12, 5, 10, 7];

// Gives each box its column, and says which edges close a cycle.
function rank(boxes, edges) {
  const leaving = new Map([...boxes.keys()].map((id) => [id, []]));
  edges.forEach((edge) => leaving.get(edge.from).push(edge));
  const [isOpen, closing, finished] = [new Map(), new Set(), []];
  const visit = (id) => {
    isOpen.set(id, true);
    for (const edge of leaving.get(id)) {
      if (isOpen.get(edge.to)) closing.add(edge);
      else if (!isOpen.has(edge.to)) visit(edge.to);
    }
    isOpen.set(id, false);
    finished.push(id);
  };
  for (const [id, box] of boxes) {
    box.column = 0;
    if (!isOpen.has(id)) visit(id);
  }
  for (const id of finished.reverse()) {
    for (const edge of leaving.get(id).filter((edge) => !closing.has(edge))) {
      boxes.get(edge.to).column = Math.max(boxes.get(edge.to).column, boxes.get(id).column + 1);
    }
  }
  return closing;
}

// Moves a column's items as near to their `wish` as they can get without overlapping, in the order of the wishes.
function pack(column) {
  column.sort((a, b) => a.wish + a.height / 2 - (b.wish + b.height / 2));
  const stacks = [];
  for (const item of column) {
    let stack = { items: [item], top: item.wish, height: item.height + item.gap };
    for (let above; (above = stacks.at(-1)) && above.top + above.height > stack.top; stacks.pop()) {
      const items = [...above.items, ...stack.items];
      const top = (above.top * above.items.length + (stack.top - above.height) * stack.items.length) / items.length;
      stack = { items, top, height: above.height + stack.height };
    }
    stacks.push(stack);
  }
  for (let { items, top } of stacks) {
    for (const item of items) {
      item.y = top + item.gap / 2;
      top += item.height + item.gap;
    }
  }
}

// `boxes` maps ids to {width, height}, and each gets `x`, `y` and `column`.
// An edge is {from, to, port}, where it leaves `port` pixels below its box's top. Each gets `points`.
function layOut(boxes, edges) {
  const closing = rank(boxes, edges);
  const columns = [];
  const place = (item, gap, head) => {
    (columns[item.column] ??= []).push(Object.assign(item, { y: 0, gap, head, left: [], right: [] }));
    return item;
  };
  boxes.forEach((box) => place(box, CARD_GAP, HEAD_MIDDLE));

  // An edge that passes a column gets a lane in it, which it shares with all edges to the same box.
  const lanes = new Map();
  const lane = (to, column) => {
    if (!lanes.has(`${to} ${column}`))
      lanes.set(`${to} ${column}`, place({ column, width: 0, height: 0 }, LANE_GAP, 0));
    return lanes.get(`${to} ${column}`);
  };
  for (const edge of edges) {
    const [from, to] = [boxes.get(edge.from), boxes.get(edge.to)];
    edge.stops = [];
    for (let column = from.column + 1; column < to.column; column++) edge.stops.push(lane(edge.to, column));
    let [last, port] = [from, edge.port];
    for (const next of closing.has(edge) ? [] : [...edge.stops, to]) {
      last.right.push([next, next.head - port]);
      next.left.push([last, port - next.head]);
      [last, port] = [next, 0];
    }
  }

  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    const [side, order] = sweep % 2 ? ["right", [...columns].reverse()] : ["left", columns];
    for (const column of order) {
      for (const item of column) {
        const wishes = item[side].map(([other, offset]) => other.y + offset);
        item.wish = (wishes.length ? wishes.reduce((a, b) => a + b) / wishes.length : item.y) - item.gap / 2;
      }
      pack(column);
    }
  }

  let x = 0;
  for (const column of columns) {
    const end = x + Math.max(...column.map((item) => item.width));
    column.forEach((item) => Object.assign(item, { x, end }));
    x = end + COLUMN_GAP;
  }
  for (const edge of edges) {
    const [from, to] = [boxes.get(edge.from), boxes.get(edge.to)];
    const passed = edge.stops.flatMap((stop) => [
      [stop.x, stop.y],
      [stop.end, stop.y],
    ]);
    const y = from.y + edge.port;
    edge.points = [[from.x + from.width, y], [from.end, y], ...passed, [to.x, to.y + HEAD_MIDDLE]];
    edge.isClosing = closing.has(edge);
  }
}

// An SVG path through the points that is level at each, and ends in an arrow.
function curveThrough(points) {
  const bends = points.slice(1).map(([x, y], k) => {
    const [lastX, lastY] = points[k];
    const pull = x >= lastX ? (x - lastX) / 2 : 2 * COLUMN_GAP;
    return `C${lastX + pull} ${lastY} ${x - pull} ${y} ${x} ${y}`;
  });
  return `M${points[0].join(" ")}${bends.join("")}m-5 -3l5 3l-5 3`;
}
