// One function: its source, and its instructions, with the counts of each line.

/** @typedef {Section & {dso: string, symbol: string, start: string, size: number, source: Row[], lines: Row[], left_out_branches: number, left_out_misses: number}} Annotation */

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
  const sums = new Map(annotation.lines.map((line) => [lineKey(line), Object.entries(line).filter(([, value]) => value !== null)]));
  return annotation.source.flatMap((line, index) => {
    const before = annotation.source[index - 1];
    const row = { ...Object.fromEntries(sums.get(lineKey(line)) ?? []), place: String(line.line), text: line.text };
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
  const omitted = annotation.left_out && `${count(annotation.left_out)} instructions with ${count(annotation.left_out_branches)} of the counted branches are left out here, but count in their source lines; armtrace annotate --all shows all.`;
  return [
    annotation.source.length ? drawListing("Source", columnsOf(annotation), sourceRows(annotation), null) : make("p", { class: "small faint" }, hint),
    drawListing("Instructions", columnsOf(annotation), codeRows(annotation), omitted ? make("p", { class: "small faint" }, omitted) : null),
  ];
}
