// Charts, as inline SVG: a rate over time, by CPU, and old against new.

const PLOT = { left: 62, right: 24, top: 10, bottom: 44 };
const LONGEST_LABEL = 28;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...Child} children
 */
function shape(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Round steps from 0 that reach a value.
 * @param {number} most
 */
function stepsTo(most) {
  const rough = (most || 1) / 5, unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * ([1, 2, 5].find((factor) => factor * unit >= rough) ?? 10);
  return Array.from({ length: Math.ceil((most || 1) / step - 1e-9) + 1 }, (_, index) => index * step);
}

/** @param {number} value */
function brief(value) {
  return value.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });
}

/** @typedef {{from: number, to: number, ticks: number[], spell: (value: number) => string}} Axis */

/**
 * @param {number} most
 * @param {boolean} isRate
 * @returns {Axis}
 */
function axisTo(most, isRate) {
  const ticks = stepsTo(most);
  return { from: 0, to: ticks[ticks.length - 1], ticks, spell: isRate ? (value) => `${brief(100 * value)}%` : brief };
}

/**
 * @param {string} label
 * @param {[number, number]} size
 * @param {Axis} across
 * @param {Axis} up
 * @param {string} caption
 */
function frame(label, [width, height], across, up, caption) {
  const floor = height - PLOT.bottom, wall = width - PLOT.right;
  const x = (/** @type {number} */ value) => PLOT.left + (wall - PLOT.left) * (value - across.from) / (across.to - across.from);
  const y = (/** @type {number} */ value) => floor - (floor - PLOT.top) * Math.min(value / up.to, 1);
  const svg = shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    shape("text", { x: (PLOT.left + wall) / 2, y: height - 5, "text-anchor": "middle" }, caption));
  for (const tick of up.ticks) {
    svg.append(shape("line", { class: "grid", x1: PLOT.left, x2: wall, y1: y(tick), y2: y(tick) }),
      shape("text", { x: PLOT.left - 8, y: y(tick) + 4, "text-anchor": "end" }, up.spell(tick)));
  }
  for (const tick of across.ticks) svg.append(shape("text", { x: x(tick), y: floor + 18, "text-anchor": "middle" }, across.spell(tick)));
  return { svg, x, y };
}

/**
 * What a chart plots: the rate where there is one, and else the first count.
 * @param {Section} section
 */
function measureOf({ columns }) {
  const measures = columns.filter(({ key }) => !key);
  const column = measures.find(({ look }) => look === "rate") ?? measures[0];
  const isRate = column.look === "rate" || column.look === "share";
  return { name: column.name, isRate, title: titleOf(column), spell: isRate ? percent : count };
}

/**
 * @param {Row[]} rows
 * @param {string} name
 */
function highest(rows, name) {
  const values = rows.map((row) => estimateOf(row, name));
  // One thin row's wide interval must not flatten all the others.
  return Math.min(largest(values.map(({ high }) => high)), 1.5 * largest(values.map(({ value }) => value)));
}

/**
 * @param {Section} section
 * @param {number} width
 */
function drawTime(section, width) {
  const measure = measureOf(section), rows = section.rows.filter((row) => measure.name in row);
  const start = rows[0].time, length = rows[rows.length - 1].time - start;
  const [unit, scale] = length >= 2e9 ? ["seconds", 1e9] : length >= 2e6 ? ["milliseconds", 1e6] : ["microseconds", 1e3];
  const title = `${measure.title} ${section.title}`;
  const { svg, x, y } = frame(title, [width, 170], axisTo(length / scale, false), axisTo(highest(rows, measure.name), measure.isRate), `${unit} from the start`);
  const points = rows.map((row) => ({ at: x((row.time - start) / scale), ...estimateOf(row, measure.name) }));
  const band = [...points.map((p) => `${p.at},${y(p.high)}`), ...points.map((p) => `${p.at},${y(p.low)}`).reverse()];
  svg.append(shape("polygon", { class: "band", points: band.join(" ") }),
    shape("polyline", { class: "curve", points: points.map((p) => `${p.at},${y(p.value)}`).join(" ") }));
  return card(title, null, svg, points.some((p) => p.low < p.high) && make("p", { class: "small faint" }, "The band is the 95% interval."));
}

/**
 * @param {Section} section
 * @param {number} width
 */
function drawCpus(section, width) {
  const measure = measureOf(section), rows = section.rows.filter((row) => measure.name in row);
  const every = Math.ceil(rows.length / 12), title = `${measure.title} ${section.title}`;
  const ticks = rows.map((_, index) => index).filter((index) => index % every === 0);
  /** @type {Axis} */
  const across = { from: -0.5, to: rows.length - 0.5, ticks, spell: (index) => String(rows[index].cpu) };
  const { svg, x, y } = frame(title, [width, 170], across, axisTo(highest(rows, measure.name), measure.isRate), "CPU");
  const bar = Math.min(0.7 * (x(1) - x(0)), 48);
  rows.forEach((row, index) => {
    const { value, low, high } = estimateOf(row, measure.name);
    svg.append(shape("rect", { class: "mark", x: x(index) - bar / 2, y: y(value), width: bar, height: y(0) - y(value) },
      shape("title", {}, `CPU ${row.cpu}: ${measure.spell(value)}`)),
    shape("line", { class: "whisker", x1: x(index), x2: x(index), y1: y(low), y2: y(high) }));
  });
  return card(title, null, svg, `${measure.name}_low` in rows[0] && make("p", { class: "small faint" }, "Each line is a 95% interval."));
}

/**
 * A point of the plot, which leads to its code. New code is a diamond.
 * @param {Row} row
 * @param {[number, number]} centre
 * @param {number} radius
 * @param {string} label
 */
function drawPoint(row, [cx, cy], radius, label) {
  const look = `mark ${sureChange(row) ?? "quiet"}`, title = shape("title", {}, label), reach = radius + 3;
  const mark = row.verdict === "added"
    ? shape("path", { class: look, d: `M${cx - reach} ${cy}l${reach} ${-reach}l${reach} ${reach}l${-reach} ${reach}z` }, title)
    : shape("circle", { class: look, cx, cy, r: radius }, title);
  const target = linkToCode(row);
  return target ? shape("a", { href: target, tabindex: -1 }, mark) : mark;
}

/**
 * @param {Section} section
 * @param {number} width
 */
function drawScatter(section, width) {
  // Its measures are the old value, the new, and if that is a rate the samples behind it.
  const measure = measureOf(section), measures = section.columns.filter(({ key, name }) => !key && name !== "verdict" && name !== "extra_misses");
  const names = measures.map(({ name }) => name), [before, after] = names, samples = names[2] ?? after;
  // New code has no old value, and stands on the left edge.
  const rows = section.rows.filter((row) => after in row && (before in row || sureChange(row)));
  if (!rows.length) return null;
  const old = (/** @type {Row} */ row) => row[before] ?? 0;
  const axis = axisTo(largest(rows.flatMap((row) => [old(row), row[after]])), measure.isRate);
  const { svg, x, y } = frame(section.title, [width, 280], axis, axis, measures[0].title);
  svg.append(shape("text", { transform: `translate(12 ${y(axis.to / 2)}) rotate(-90)`, "text-anchor": "middle" }, measures[1].title));
  svg.append(shape("line", { class: "diagonal", x1: x(0), y1: y(0), x2: x(axis.to), y2: y(axis.to) }));
  const most = largest(rows.map((row) => row[samples])) || 1, sure = rows.filter(sureChange);
  for (const row of [...rows.filter((each) => !sureChange(each)), ...sure]) {
    const keys = section.columns.filter(({ key, name }) => key && name in row).map((column) => spell(column, row)).join(" ");
    const label = `${keys}: ${before in row ? `${measure.spell(row[before])} to` : "new, at"} ${measure.spell(row[after])}`;
    svg.append(drawPoint(row, [x(old(row)), y(row[after])], 2.5 + 4.5 * Math.sqrt(row[samples] / most), label));
  }
  const [worst] = sure.filter((row) => row.symbol).sort((a, b) => Math.abs(b.extra_misses) - Math.abs(a.extra_misses));
  if (worst) {
    const side = old(worst) > axis.to / 2 ? -1 : 1, name = worst.short_symbol ?? worst.symbol;
    svg.append(shape("text", { class: worst.verdict, x: x(old(worst)) + 14 * side, y: Math.max(y(worst[after]) - 6, 12), "text-anchor": side < 0 ? "end" : "start" },
      name.length > LONGEST_LABEL ? `\u2026${name.slice(-LONGEST_LABEL)}` : name));
  }
  const omitted = section.left_out ? ` ${count(section.left_out)} rarer ones are left out.` : "";
  return card(section.title, null, svg, measure.isRate && drawKey(CHANGE_KEY), make("p", { class: "small faint" }, `A larger mark means that the code ran more often.${omitted}`));
}
