// A flame graph, hanging from its root. A frame is as wide as its cost, with its callees'.

/** @typedef {{row: Row, caller: Frame | null, callees: Frame[], depth: number}} Frame */

const FRAME_HEIGHT = 20;
const NARROWEST_FRAME = 0.001; // of the graph's width

/**
 * The first row is the root, and every other follows its caller.
 * @param {Row[]} rows
 * @returns {Frame}
 */
function linkFrames(rows) {
  /** @type {Map<number, Frame>} */
  const frames = new Map();
  for (const row of rows) {
    const caller = frames.get(row.caller) ?? null;
    /** @type {Frame} */
    const frame = { row, caller, callees: [], depth: caller ? caller.depth + 1 : 0 };
    caller?.callees.push(frame);
    frames.set(row.id, frame);
  }
  for (const { callees } of frames.values()) callees.sort((a, b) => a.row.name.localeCompare(b.row.name, "en"));
  return /** @type {Frame} */ (frames.get(rows[0].id));
}

/**
 * A function has the same warm colour wherever it is.
 * @param {string} name
 */
function hueOf(name) {
  return 8 + [...name].reduce((hash, letter) => (31 * hash + letter.charCodeAt(0)) % 1009, 0) % 44;
}

/**
 * The frames that show when one fills the width: its callers, itself and what it calls.
 * @param {Frame} focus
 * @param {string} measure
 */
function placeFrames(focus, measure) {
  const whole = focus.row[measure] || 1, placed = [], waiting = [{ frame: focus, left: 0, width: 1 }];
  for (let frame = focus.caller; frame; frame = frame.caller) placed.unshift({ frame, left: 0, width: 1 });
  for (let next; (next = waiting.shift());) {
    placed.push(next);
    let left = next.left;
    for (const frame of next.frame.callees) {
      const width = frame.row[measure] / whole;
      if (width >= NARROWEST_FRAME) waiting.push({ frame, left, width });
      left += width;
    }
  }
  return placed;
}

/** @param {Section} section */
function drawFlame(section) {
  const root = linkFrames(section.rows), measures = section.columns.filter(({ key }) => !key);
  const graph = make("div", { class: "flame" }), choices = make("div", {});
  let measure = measures[0], focus = root;

  /** @param {{frame: Frame, left: number, width: number}} place */
  function drawFrame({ frame, left, width }) {
    const { row, depth } = frame;
    const looks = [(!depth || row.name.startsWith("[")) && "aside", depth < focus.depth && "beneath"];
    const button = make("button", {
      class: looks.filter(Boolean).join(" "),
      style: `top:${depth * FRAME_HEIGHT}px;left:${100 * left}%;width:${100 * width}%;--hue:${hueOf(row.name)}`,
      title: `${row.name}: ${spell(measure, row)}, ${percent(row[measure.name] / (root.row[measure.name] || 1))}`,
    }, row.name);
    button.addEventListener("click", () => {
      focus = frame;
      draw();
      /** @type {HTMLElement} */ (graph.children[depth]).focus();
    });
    return button;
  }

  function draw() {
    const placed = placeFrames(focus, measure.name);
    graph.style.height = `${(largest(placed.map(({ frame }) => frame.depth)) + 1) * FRAME_HEIGHT}px`;
    graph.replaceChildren();
    fill(graph, {}, placed.map(drawFrame));
    measures.forEach((each, index) => choices.children[index].setAttribute("aria-pressed", String(each === measure)));
  }

  for (const each of measures) {
    const button = make("button", { class: "more" }, titleOf(each));
    button.addEventListener("click", () => {
      measure = each;
      draw();
    });
    choices.append(button);
  }
  draw();
  const omitted = section.left_out ? ` ${count(section.left_out)} stacks are too narrow, and are left out.` : "";
  return card(section.title, choices, make("div", { class: "flame-view" }, graph),
    make("p", { class: "small faint" }, `Each frame hangs beneath its caller. Click one to widen it, and the top one to go back.${omitted}`));
}
