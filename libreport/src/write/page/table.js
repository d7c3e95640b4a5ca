// Sortable, filterable tables. The address keeps each one's filter and order.

const FIRST_ROWS = 10;

/**
 * The names of a row lead, and its lesser keys follow the measures.
 * @param {Section} section
 */
function columnsOf({ columns, rows }) {
  const varies = (/** @type {string} */ name) => !rows.every((row) => row.symbol && row[name] === rows[0][name]);
  const hasMeasure = (/** @type {string} */ interval) => columns.some(({ name }) => `${name}_low` === interval);
  // A faint key that never changes only takes room.
  const shown = columns.filter(({ look, name, key, faint }) => (look === "interval" ? hasMeasure(name) : !(key && faint) || varies(name)));
  const keys = shown.filter(({ key }) => key);
  const leading = keys.map(({ look, faint }) => look.endsWith("name") && !faint).lastIndexOf(true) + 1 || keys.length;
  // A rate and its interval go directly after the count that ranks the rows.
  const measures = shown.filter(({ key }) => !key), rate = measures.findIndex(({ look }) => look === "rate");
  const weight = measures.findIndex(({ look }) => look === "weight");
  if (rate > weight && weight >= 0) measures.splice(weight + 1, 0, ...measures.splice(rate, measures[rate + 1]?.look === "interval" ? 2 : 1));
  return [...keys.slice(0, leading), ...measures, ...keys.slice(leading)];
}

/**
 * Whether a column is a rate or an average, which a few samples can put anywhere.
 * @param {Column} column
 */
function needsSamples(column) {
  if (/^latency_p\d+$/.test(column.name)) return true;
  return column.name !== "latency_share" && (isEstimate(column) || ["share", "part", "mean"].includes(column.look));
}

/**
 * What a row is sorted by: first its group, which rises either way, and then its value.
 * @param {Column} column
 * @param {Row} row
 * @param {number} direction
 * @returns {[number, number | string]}
 */
function sortKey(column, row, direction) {
  const { name, look, partner } = column, value = row[name], other = row[partner ?? ""];
  if (value === undefined || (look === "part" && !other)) return [2, 0];
  if (needsSamples(column) && samplesOf(column, row) < FEW_SAMPLES) {
    // The cautious end of the interval counts, or else having more samples.
    return [1, row[`${name}_${direction < 0 ? "low" : "high"}`] ?? -direction * samplesOf(column, row)];
  }
  if (look === "part") return [0, value / other];
  if (look === "hex") return [0, value.padStart(18)];
  return [0, typeof value === "string" ? value + String(other ?? "").padStart(10) : value];
}

/**
 * @param {Row[]} rows
 * @param {Column} column
 * @param {number} direction
 */
function sorted(rows, column, direction) {
  return rows.map((row) => ({ row, key: sortKey(column, row, direction) }))
    .sort(({ key: a }, { key: b }) => a[0] - b[0] || (a[1] < b[1] ? -direction : a[1] > b[1] ? direction : 0))
    .map(({ row }) => row);
}

/**
 * What a filter looks in: names and identifiers, but no counts.
 * @param {Column[]} columns
 * @param {Row} row
 */
function searchText(columns, row) {
  return columns.filter((column) => !isNumeric(column) || column.look === "id")
    .map((column) => (column.name in row ? spell(column, row) : row[column.stand_in ?? ""] ?? "")).join("\n").toLowerCase();
}

/**
 * Why some rows on show do not lead to their code, if that is so.
 * @param {Row[]} rows
 */
function explainMissingCode(rows) {
  if (rows.every((row) => !row.symbol || functionsByCode.has(row.code))) return "";
  const limit = page.most_functions && `Only the first ${page.most_functions} functions open, to keep the page small; for another, make the page with --symbol NAME.`;
  const sides = page.command === "diff" && "Code opens only if the new side sampled it, and only if that side is a capture rather than a saved report.";
  return [limit, sides].filter(Boolean).join(" ");
}

/**
 * @param {Section} section
 * @param {Row[]} shown
 * @param {Row[]} found
 * @param {Column | undefined} order
 */
function describeRows(section, shown, found, order) {
  // No format has every shared line, or every side of one.
  const elsewhere = section.rows[0]?.cache_line ? "" : ", and are in the CSV";
  const omitted = section.left_out ? `; ${count(section.left_out)} more are left out of this page${elsewhere}` : section.caveat ? `; ${section.caveat}` : "";
  const hasFew = order && needsSamples(order) && found.some((row) => samplesOf(order, row) < FEW_SAMPLES);
  const rows = found.length ? `${count(shown.length)} of ${count(found.length)} row${found.length === 1 ? "" : "s"}`
    : `None of the ${count(section.rows.length)} rows matches the filter`;
  return `${rows}${omitted}${hasFew ? `. Rows with under ${FEW_SAMPLES} samples come last` : ""}`;
}

/**
 * @param {Column} column
 * @param {() => void} sort
 */
function drawHeading(column, sort) {
  if (column.look === "interval") return make("th", { scope: "col", class: "range" }, titleOf(column));
  const button = make("button", { type: "button", class: column.title.includes(" ") ? "" : "word" }, titleOf(column));
  button.addEventListener("click", sort);
  return make("th", { scope: "col", class: isNumeric(column) ? "number" : "" }, button);
}

/** @param {Section} section */
function drawTable(section) {
  const columns = columnsOf(section), prefix = section.title.toLowerCase().replace(/\W+/g, "-");
  const body = make("tbody", {}), status = make("span", { role: "status", tabindex: -1 }), reason = make("p", { class: "small faint reason" });
  const more = make("button", { class: "more", type: "button" }, "Show more");
  const search = /** @type {HTMLInputElement} */ (make("input",
    { type: "search", placeholder: "Filter", "aria-label": `Filter ${section.title}`, value: settings().get(`${prefix}.filter`) ?? "" }));
  // The order is a column's name, after a minus if it falls.
  let order = settings().get(`${prefix}.sort`) ?? "", limit = FIRST_ROWS;

  const heads = columns.map((column) => drawHeading(column, () => {
    const [first, second] = isNumeric(column) ? [`-${column.name}`, column.name] : [column.name, `-${column.name}`];
    order = order === first ? second : first;
    remember({ [`${prefix}.sort`]: order });
    update();
  }));

  function update() {
    const wanted = search.value.trim().toLowerCase(), falls = order.startsWith("-");
    const sorter = columns.find(({ name }) => name === order.slice(Number(falls)));
    const matches = section.rows.filter((row) => !wanted || searchText(section.columns, row).includes(wanted));
    const found = sorter ? sorted(matches, sorter, falls ? -1 : 1) : matches, shown = found.slice(0, limit);
    for (const head of heads) head.removeAttribute("aria-sort");
    if (sorter) heads[columns.indexOf(sorter)].setAttribute("aria-sort", falls ? "descending" : "ascending");
    const makers = cellMakers(columns, shown);
    body.replaceChildren();
    fill(body, {}, shown.map((row) => make("tr", {}, ...makers.map((makeCell) => makeCell(row)))));
    more.hidden = shown.length === found.length;
    status.textContent = describeRows(section, shown, found, sorter);
    reason.textContent = explainMissingCode(shown);
  }

  search.addEventListener("input", () => {
    remember({ [`${prefix}.filter`]: search.value });
    update();
  });
  more.addEventListener("click", () => {
    limit *= 4;
    update();
    if (more.hidden) status.focus(); // or the keyboard would lose its place
  });
  update();
  const table = make("table", { class: "rows" }, make("thead", {}, make("tr", {}, ...heads)), body);
  const isSingle = section.rows.length === 1 && !section.left_out && !section.caveat && !search.value;
  return card(section.title, !isSingle && search, make("div", { class: "scroll" }, table),
    !isSingle && make("footer", {}, make("p", { class: "small faint" }, more, status), colourKey(columns)), reason);
}
