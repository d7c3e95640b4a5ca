// The cells of tables and listings. Each column comes with its title and its look.

/** @typedef {(row: Row) => HTMLElement} CellMaker */

const ALARMING_RATE = 0.1;
const LARGEST_GROWTH = 3; // that is drawn to scale
const LONGEST_UNWRAPPED = 28; // letters of a name
const FEW_SAMPLES = 30; // a rate from fewer says little, so its row does not shout

/** @param {Column} column */
function titleOf({ title, look, key }) {
  return key && look === "id" ? title.toUpperCase() : title[0].toUpperCase() + title.slice(1);
}

/** @param {Column} column */
function isNumeric({ look }) {
  return !["word", "name", "file-name", "hex"].includes(look);
}

/**
 * A value as people read it.
 * @param {Column} column
 * @param {Row} row
 * @returns {string}
 */
function spell({ name, look, partner, key }, row) {
  const value = row[name], other = row[partner ?? ""];
  switch (look) {
  case "count": case "weight": return (other ? "\u2265" : "") + count(value);
  case "mean": return value.toFixed(1);
  case "signed": return signed(value);
  case "points": return signed(100 * value, 1);
  case "growth": return `${signed(100 * value, 1)}%`;
  case "share": case "portion": case "rate": return percent(value);
  case "part": return other ? percent(value / other) : "\u2013";
  case "duration": return key ? `${(value / 1e9).toFixed(6)} s` : duration(value);
  case "probability": return value < 0.001 ? "<0.001" : value.toFixed(3);
  default: return typeof other === "number" ? `${value}:${other}` : `${value}${other ?? ""}`;
  }
}

/**
 * How many samples a row's value rests on. A change rests on the side with fewer.
 * @param {Column} column
 * @param {Row} row
 */
function samplesOf({ name }, row) {
  const ofSide = (/** @type {string} */ side) => Object.keys(row)
    .filter((each) => each.startsWith(side) && /^(branches|loads|stores|operations|[a-z\d]+_accesses)$/.test(each.slice(side.length)))
    .reduce((sum, each) => sum + row[each], 0);
  if (name.startsWith("latency_") && "loads" in row) return row.loads;
  if (/^(old|new)_/.test(name)) return ofSide(name.slice(0, "old_".length));
  return row.branches ?? (ofSide("") || Math.min(ofSide("old_"), ofSide("new_")));
}

/**
 * The colour of a rate or of a change in one. colourKey says what each means.
 * @param {Column} column
 * @param {Row} row
 */
function toneOf(column, row) {
  if (column.look !== "rate") return sureChange(row) ?? "faint";
  const { low, high } = estimateOf(row, column.name);
  if (low < high && samplesOf(column, row) < FEW_SAMPLES) return "faint";
  return low >= ALARMING_RATE ? "bad" : "";
}

/** @param {Column} column */
function isEstimate({ look }) {
  return ["rate", "points", "growth"].includes(look);
}

/**
 * What the colours of these columns mean, or null if they have none.
 * @param {Column[]} columns
 */
function colourKey(columns) {
  if (columns.some(({ name }) => name === "verdict")) return drawKey(CHANGE_KEY);
  if (!columns.some(({ look }) => look === "rate")) return null;
  return drawKey([["bad", `surely ${100 * ALARMING_RATE}% or more`], ["usual", "may be less"], ["faint", `under ${FEW_SAMPLES} samples`]]);
}

/**
 * An interval in figures, and drawn to the scale of the rows on show.
 * @param {Column} measure
 * @param {Row[]} rows
 * @returns {CellMaker}
 */
function intervalCells(measure, rows) {
  const { name } = measure, isChange = measure.look !== "rate";
  const reach = Math.min(1.15 * largest(rows.map((row) => Math.abs(row[name] ?? 0)), 0.001), measure.look === "growth" ? LARGEST_GROWTH : 1);
  return (row) => {
    const estimate = estimateOf(row, name);
    const ends = [estimate.low, estimate.high].map((end) => spell(measure, { [name]: end }));
    return make("td", { class: "range faint" }, drawInterval(estimate, [isChange ? -reach : 0, reach], toneOf(measure, row)),
      `${name}_high` in row ? ends.join(isChange ? " to " : "\u2013") : `${ends[0]} or more`);
  };
}

/**
 * @param {Column} column
 * @param {Row} row
 */
function textCell(column, row) {
  const whole = spell(column, row), short = spell(column, { ...row, [column.name]: row[`short_${column.name}`] ?? row[column.name] });
  const text = column.look === "file-name" ? baseName(whole) : short, target = linkFrom(column, row);
  const verdict = column.name === "verdict" && `verdict ${sureChange(row) ?? "faint"}`;
  const looks = ["name", text.length > LONGEST_UNWRAPPED && "long", column.look === "hex" && "mono", column.faint && "faint", verdict];
  return make("td", { class: looks.filter(Boolean).join(" "), title: whole }, target ? make("a", { href: target }, text) : text);
}

/**
 * @param {Column} column
 * @param {Row} row
 */
function unknownCell(column, row) {
  const standIn = row[column.stand_in ?? ""];
  return make("td", { class: `faint ${isNumeric(column) && column.look !== "interval" ? "number" : ""} ${standIn ? "" : "unknown"}` }, standIn ?? "\u2013");
}

/**
 * How to make the cells of each column, for the rows on show.
 * @param {Column[]} columns
 * @param {Row[]} rows
 * @returns {CellMaker[]}
 */
function cellMakers(columns, rows) {
  return columns.map((column) => {
    const most = largest(rows.map((row) => Number(row[column.name]) || 0)) || 1;
    const measure = column.look === "interval" && columns.find(({ name }) => `${name}_low` === column.name);
    const interval = measure && intervalCells(measure, rows);
    /** @type {CellMaker} */
    const makeCell = (row) => {
      if (!(column.name in row)) return unknownCell(column, row);
      if (!isNumeric(column)) return textCell(column, row);
      if (interval) return interval(row);
      return make("td", { class: `number ${isEstimate(column) ? toneOf(column, row) : ""}` }, spell(column, row),
        ["weight", "portion"].includes(column.look) && make("span", { class: "bar", style: `--share:${100 * row[column.name] / most}%` }));
    };
    return (row) => fill(makeCell(row), { "data-title": titleOf(column) }, []);
  });
}
