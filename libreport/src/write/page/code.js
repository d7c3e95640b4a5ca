// One function: its source, and its instructions, with the counts of each line.

/** @typedef {Section & {dso: string, symbol: string, start: string, size: number, source: Row[]}} Annotation */

/**
 * Wilson's 95% interval, as in the tables, for counts that are added up here.
 * @param {number} events
 * @param {number} trials
 */
function wilson(events, trials) {
  const z = 1.959964, centre = (events + z * z / 2) / (trials + z * z);
  const reach = z * Math.sqrt(events * (trials - events) / trials + z * z / 4) / (trials + z * z);
  return { miss_rate: events / trials, miss_rate_low: Math.max(centre - reach, 0), miss_rate_high: Math.min(centre + reach, 1) };
}

/**
 * The weighted mean of the branches' rates, for samples of unequal intervals. The same mean of the
 * ends of their 95% intervals errs on the wide side.
 * @param {Row[]} branches
 */
function weigh(branches) {
  /** @type {Row} */
  const means = {};
  const whole = branches.reduce((sum, row) => sum + row.branch_share, 0);
  for (const name of ["taken_share", "miss_rate", "miss_rate_low", "miss_rate_high"]) {
    const mean = branches.reduce((sum, row) => sum + row[name] * row.branch_share, 0) / whole;
    if (!Number.isNaN(mean)) means[name] = mean;
  }
  return means;
}

/**
 * @param {Row[]} code
 * @returns {Row}
 */
function addUp(code) {
  /** @type {Row} */
  const sum = {};
  for (const row of code) {
    for (const name of ["branches", "taken", "misses", "share", "modelled_misses", "loads"]) if (name in row) sum[name] = (sum[name] ?? 0) + row[name];
    for (const name of ["executed", "latency_p50"]) if (name in row) sum[name] = Math.max(sum[name] ?? 0, row[name]);
  }
  sum.latency_saturated = code.some((row) => row.latency_saturated);
  if (code.some((row) => "taken_share" in row)) Object.assign(sum, weigh(code.filter((row) => row.branches)));
  else if (code.some((row) => "miss_rate" in row)) Object.assign(sum, wilson(sum.misses, sum.branches));
  if ("modelled_misses" in sum) sum.modelled_miss_rate = sum.modelled_misses / sum.branches;
  return sum;
}

/**
 * Rows of counts, each with a `place` and a `text`; one with a `heading` has no counts.
 * @param {string} title
 * @param {Column[]} columns
 * @param {Row[]} rows
 * @param {Child} note
 */
function drawListing(title, columns, rows, note) {
  const weight = (/** @type {Row} */ row) => row.share ?? row.misses ?? row.modelled_misses ?? 0;
  const most = largest(rows.map(weight), Number.MIN_VALUE), cells = columns.map((column) => cellsOf(column, rows, () => null));
  // A narrow screen keeps only the first count, so that the code is in sight.
  const rank = (/** @type {HTMLElement} */ cell, /** @type {number} */ index) => {
    cell.classList.toggle("minor", index > 0);
    return cell;
  };
  const body = rows.map((row) => make("tr",
    { class: row.heading ? "heading" : weight(row) ? "hot" : "", style: `--heat:${weight(row) / most}` },
    ...columns.map((column, index) => (column.name in row ? cells[index](row) : make("td", {}))).map(rank),
    make("td", { class: "number mono faint" }, row.place),
    make("td", { class: "text" }, row.text, row.targets && make("span", { class: "faint" }, `   \u2192 ${row.targets}`))));
  const heads = columns.map((column) => make("th", { scope: "col", class: "number" }, titleOf(column))).map(rank);
  heads.push(make("th", { scope: "col", class: "number" }, title === "Source" ? "Line" : "Address"), make("th", { scope: "col" }, "Code"));
  const table = make("table", { class: "code" }, make("thead", {}, make("tr", {}, ...heads)), fill(make("tbody", {}), {}, body));
  return card(title, null, make("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": title }, table), note);
}

/** @param {Row} row */
function lineKey(row) {
  return `${row.line} ${row.file}`;
}

/** @param {Annotation} annotation */
function sourceRows(annotation) {
  /** @type {Map<string, Row[]>} */
  const byLine = new Map();
  for (const row of annotation.rows) byLine.set(lineKey(row), [...byLine.get(lineKey(row)) ?? [], row]);
  return annotation.source.flatMap((line, index) => {
    const before = annotation.source[index - 1];
    const row = { ...addUp(byLine.get(lineKey(line)) ?? []), place: String(line.line), text: line.text };
    if (before?.file !== line.file) return [{ heading: true, text: line.file }, row];
    return before.line + 1 === line.line ? [row] : [{ heading: true, text: "\u22ef" }, row];
  });
}

/** @param {Annotation} annotation */
function codeRows(annotation) {
  const texts = new Map(annotation.source.map((line) => [lineKey(line), line.text.trim()]));
  return annotation.rows.flatMap((instruction, index) => {
    const before = annotation.rows[index - 1];
    /** @type {Row[]} */
    const rows = [{ ...instruction, place: instruction.address, text: instruction.instruction }];
    if (instruction.file && (!before || lineKey(before) !== lineKey(instruction)))
      rows.unshift({ heading: true, place: `${baseName(instruction.file)}:${instruction.line}`, text: texts.get(lineKey(instruction)) });
    if (before && BigInt(instruction.address) - BigInt(before.address) > 4) rows.unshift({ heading: true, text: "\u22ef" });
    return rows;
  });
}

/** @param {Annotation} annotation */
function drawFunction(annotation) {
  const hint = annotation.rows.some((row) => row.file)
    ? "The source was left out, or not found; --source-dir says where it is." : "There is no source, as the binary has no debug information.";
  const omitted = annotation.left_out && `${count(annotation.left_out)} instructions far from any count are left out; armtrace annotate shows all.`;
  return [
    annotation.source.length ? drawListing("Source", columnsOf(annotation), sourceRows(annotation), null) : make("p", { class: "small faint" }, hint),
    drawListing("Instructions", columnsOf(annotation), codeRows(annotation), omitted ? make("p", { class: "small faint" }, omitted) : null),
  ];
}
