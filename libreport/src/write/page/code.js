// What opens from a row: one function with its code, or one cache line with its sides.

/**
 * The columns that stand beside code. The function's table of instructions has the others.
 * @param {Column[]} columns
 */
function columnsForCode(columns) {
  const isJudged = columns.some(({ name }) => name === "verdict");
  const wanted = isJudged ? /^(verdict|extra_misses|(old|new)_miss_rate|change(_low)?)$/ : /^(?!latency_p9|\w+_latency_mean|\w+_predicate_rate)/;
  return columns.filter(({ name }) => wanted.test(name));
}

/**
 * @param {Annotation} annotation
 * @param {Row[]} marked instructions
 */
function drawCode(annotation, marked) {
  const counts = countsOf(annotation);
  const columns = columnsForCode(counts.columns);
  const hint = annotation.rows.some((row) => row.file)
    ? "The source was left out, or not found; give its folder with --source-dir." : "There is no source, as the binary has no debug information.";
  const branches = annotation.left_out_branches && page.command !== "diff" ? `, with ${count(annotation.left_out_branches)} of the counted branches,` : "";
  const sums = annotation.source.length && page.command !== "diff" ? ", but count in their source lines" : "";
  const omitted = `${count(annotation.left_out)} instructions${branches} are left out here${sums}; armtrace annotate --all shows all.`;
  const isSharing = tables.some(({ rows }) => rows[0]?.cache_line);
  return [
    isSharing && make("p", { class: "small faint" }, "The counts below cover only the accesses listed above, not all that this code makes."),
    annotation.source.length ? drawListing("Source", columns, sourceLines(annotation, counts, marked), null) : make("p", { class: "small faint" }, hint),
    drawListing("Instructions", columns, instructionLines(annotation, counts, marked), annotation.left_out > 0 && make("p", { class: "small faint" }, omitted)),
  ];
}

/**
 * A function's own rows from each table of the report, without the columns that name it.
 * @param {Annotation} annotation
 */
function tablesOf(annotation) {
  const isFinest = (/** @type {Section} */ { columns }) => columns.some(({ name }) => name === "address");
  const parts = tables.map((table) => partOf(table, annotation)), details = detailsOf("instructions", annotation);
  const breakdown = detailsOf("breakdown", annotation), finest = tables.find(isFinest);
  const coarse = parts.filter((part) => !isFinest(part)).map((part) => (part.rows.length === 1 ? { ...part, title: "In all" } : part));
  // Details have every instruction that is listed, and the report's own table only the worst.
  const caveat = annotation.left_out ? "only those in the listing below" : "";
  const fine = details && !finest?.rows[0]?.cache_line ? [{ ...details, caveat, title: finest?.title ?? "By instruction" }] : parts.filter(isFinest);
  return [...coarse, ...(breakdown?.rows.some((row) => row.source) ? [{ ...breakdown, title: "Served from" }] : []), ...fine]
    .map((part) => ({ ...part, columns: part.columns.filter(({ name }) => name !== "symbol" && name !== "dso") }))
    .filter(({ rows }) => rows.length);
}

/**
 * @param {string} title
 * @param {...Child} children
 */
function drawDetail(title, ...children) {
  return [make("nav", {}, make("a", { href: reportFragment }, "\u2190 Back to the report"), make("span", { class: "faint" }, title)),
    make("h1", { tabindex: -1 }, title), drawFilterNotice(), ...children];
}

/** @param {URLSearchParams} wanted */
function drawFunction(wanted) {
  const annotation = findFunction(wanted);
  if (!annotation) {
    return drawDetail(wanted.get("function") ?? "", make("p", { class: "notice" },
      "This page does not hold the code of that function, or cannot tell it from another of its name. The link may be from another run."));
  }
  const { symbol, dso, code } = annotation, short = annotation.short_symbol ?? symbol, marked = findInstructions(annotation, wanted);
  const isLost = !marked.length && (wanted.has("line") || wanted.has("offset"));
  return drawDetail(`${short}${qualifiers.get(code) ?? ""}`,
    short !== symbol && make("p", { class: "small faint" }, symbol),
    make("p", { class: "small faint" }, dso, page.command === "diff" && ", in the new run"),
    isLost && make("p", { class: "notice" }, "The place that the link leads to is not in this listing."),
    ...tablesOf(annotation).map(drawTable), ...drawCode(annotation, marked));
}

/** @param {string} name */
function drawCacheLine(name) {
  const [lines, sides] = tables.map((table) => ({ ...table, left_out: 0, rows: table.rows.filter((row) => row.cache_line === name) }));
  const line = lines?.rows[0];
  if (!line) return drawDetail(`Cache line ${name}`, make("p", { class: "notice" }, "This page does not hold that line. The link may be from another run."));
  const columns = sides.columns.filter((column) => !column.name.endsWith("_address"));
  const unlisted = line.side_count - sides.rows.length;
  return drawDetail(`${line.sharing} at ${name}`, drawTable({ ...lines, title: "In all" }), drawTable({ ...sides, columns, title: "Who accesses it" }),
    unlisted > 0 && make("p", { class: "small faint" }, `${count(unlisted)} more rows, with lower latency, are left out.`));
}
