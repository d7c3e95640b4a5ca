// Sortable, filterable tables. Each column comes with its title and its look.

/** @typedef {{name: string, title: string, look: string, partner: string | null, key: boolean, faint: boolean}} Column */
/** @typedef {{type: string, title: string, left_out: number, columns: Column[], rows: Row[]}} Section */
/** @typedef {(row: Row) => string | null} Linker */

const FIRST_ROWS = 10;
const ALARMING_RATE = 0.1;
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
 * A rate or a change in one, with its interval drawn to the scale of the rows on show.
 * @param {Column} column
 * @param {Row[]} rows
 * @returns {(row: Row) => HTMLElement}
 */
function intervalCell(column, rows) {
  const { name } = column, isChange = column.look !== "rate";
  const reach = Math.min(1.15 * largest(rows.map((row) => Math.abs(row[name] ?? 0)), 0.001), 1);
  return (row) => {
    const estimate = estimateOf(row, name);
    let tone = isChange ? { regressed: "bad", improved: "good" }[String(row.verdict)] : estimate.low >= ALARMING_RATE && "bad";
    if (isChange ? !tone : estimate.low < estimate.high && row.branches < FEW_SAMPLES) tone = "faint";
    const title = `95% interval ${spell(column, { [name]: estimate.low })} to ${spell(column, { [name]: estimate.high })}`;
    return make("td", { class: `number ${tone || ""}`, ...(estimate.low < estimate.high && { title }) },
      spell(column, row), drawInterval(estimate, [isChange ? -reach : 0, reach], tone || ""));
  };
}

/**
 * @param {Column} column
 * @param {Row} row
 * @param {Linker} link
 */
function textCell(column, row, link) {
  const whole = spell(column, row), brief = column.look === "file-name" ? baseName(whole) : whole;
  const target = column.name === "symbol" && link(row);
  const verdict = column.name === "verdict" && (isSure(row) ? whole : "faint");
  const looks = ["name", column.look === "hex" && "mono", column.faint && "faint", verdict];
  return make("td", { class: looks.filter(Boolean).join(" "), title: whole }, target ? make("a", { href: target }, brief) : brief);
}

/**
 * How to make the cells of a column, for the rows on show.
 * @param {Column} column
 * @param {Row[]} rows
 * @param {Linker} link
 * @returns {(row: Row) => HTMLElement}
 */
function cellsOf(column, rows, link) {
  const most = largest(rows.map((row) => row[column.name] ?? 0)) || 1;
  const withInterval = ["rate", "points", "growth"].includes(column.look) && intervalCell(column, rows);
  return (row) => {
    if (!(column.name in row)) return make("td", { class: isNumeric(column) ? "number faint" : "faint" }, "\u2013");
    if (!isNumeric(column)) return textCell(column, row, link);
    if (withInterval) return withInterval(row);
    return make("td", { class: "number" }, spell(column, row),
      ["weight", "portion"].includes(column.look) && make("span", { class: "bar", style: `--share:${100 * row[column.name] / most}%` }));
  };
}

/**
 * The names of a row lead, and its lesser keys follow the measures.
 * @param {Section} section
 */
function columnsOf({ columns, rows }) {
  // An interval is drawn beside its value, and a faint key that never changes only takes room.
  const shown = columns.filter(({ look, name, key, faint }) => look !== "interval"
    && !(key && faint && rows.every((row) => row.symbol && row[name] === rows[0][name])));
  const keys = shown.filter(({ key }) => key);
  const leading = keys.map(({ look, faint }) => look.endsWith("name") && !faint).lastIndexOf(true) + 1 || keys.length;
  // A rate goes directly after the count that ranks the rows, so that a narrow screen shows both.
  const measures = shown.filter(({ key }) => !key), rate = measures.findIndex(({ look }) => look === "rate");
  const weight = measures.findIndex(({ look }) => look === "weight");
  if (rate > weight && weight >= 0) measures.splice(weight + 1, 0, ...measures.splice(rate, 1));
  return [...keys.slice(0, leading), ...measures, ...keys.slice(leading)];
}

/**
 * @param {Column} column
 * @param {Row} row
 */
function sortKey({ name, look, partner }, row) {
  const value = row[name], other = row[partner ?? ""];
  if (look === "part") return other ? value / other : undefined;
  if (look === "hex") return value?.padStart(18);
  return typeof value === "string" ? value + String(other ?? "").padStart(10) : value;
}

/**
 * Unknown values go last, either way.
 * @param {Row[]} rows
 * @param {Column} column
 * @param {number} direction
 */
function sorted(rows, column, direction) {
  return [...rows].sort((first, second) => {
    const a = sortKey(column, first), b = sortKey(column, second);
    if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
    return a < b ? -direction : a > b ? direction : 0;
  });
}

/**
 * What a filter looks in: names and identifiers, but no counts.
 * @param {Column[]} columns
 * @param {Row} row
 */
function searchText(columns, row) {
  return columns.filter((column) => column.name in row && (!isNumeric(column) || column.look === "id"))
    .map((column) => spell(column, row)).join("\n").toLowerCase();
}

/**
 * @param {Section} section
 * @param {Linker} link
 */
function drawTable(section, link) {
  const columns = columnsOf(section);
  const body = make("tbody", {});
  const status = make("span", { role: "status", tabindex: -1 });
  const more = make("button", { class: "more", type: "button" }, "Show more");
  const search = /** @type {HTMLInputElement} */ (
    make("input", { type: "search", placeholder: "Filter", "aria-label": `Filter ${section.title}` }));
  let rows = section.rows, limit = FIRST_ROWS;

  const update = () => {
    const wanted = search.value.trim().toLowerCase();
    const found = rows.filter((row) => searchText(section.columns, row).includes(wanted)), shown = found.slice(0, limit);
    const cells = columns.map((column) => cellsOf(column, shown, link));
    body.replaceChildren();
    for (const row of shown) body.append(make("tr", {}, ...cells.map((cell) => cell(row))));
    more.hidden = shown.length === found.length;
    const omitted = section.left_out ? `; ${count(section.left_out)} more are left out of this page, and are in the CSV` : "";
    status.textContent = `${count(shown.length)} of ${count(found.length)} row${found.length === 1 ? "" : "s"}${omitted}`;
  };
  const heads = columns.map((column) => {
    const button = make("button", { type: "button" }, titleOf(column));
    const head = make("th", { scope: "col", class: isNumeric(column) ? "number" : "" }, button);
    button.addEventListener("click", () => {
      const before = head.getAttribute("aria-sort");
      const falling = before ? before === "ascending" : isNumeric(column);
      for (const other of heads) other.removeAttribute("aria-sort");
      head.setAttribute("aria-sort", falling ? "descending" : "ascending");
      rows = sorted(section.rows, column, falling ? -1 : 1);
      update();
    });
    return head;
  });
  search.addEventListener("input", update);
  more.addEventListener("click", () => {
    limit *= 4;
    update();
    if (more.hidden) status.focus(); // or the keyboard would lose its place
  });
  update();
  const table = make("table", {}, make("thead", {}, make("tr", {}, ...heads)), body);
  return card(section.title, search, make("div", { class: "scroll" }, table), make("p", { class: "small faint" }, more, status));
}
