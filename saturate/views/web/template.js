// The fixed parts of the view.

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
