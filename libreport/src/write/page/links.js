// Links to a function, to one of its instructions and to a cache line, and what such a link means.

/** @type {Map<number, string>} What tells each function from its namesakes, such as "(a.c)". */
const qualifiers = new Map(tables.flatMap(({ rows }) => rows).filter((row) => row.symbol_qualifier)
  .map((row) => [row.code, row.symbol_qualifier]));

/**
 * @param {string | null} name
 * @param {string | null} binary
 */
function functionsNamed(name, binary) {
  return functions.filter(({ symbol, dso }) => symbol === name && (!binary || baseName(dso) === binary));
}

/**
 * The ways to tell a function from its namesakes, from the most lasting to the surest.
 * @param {Annotation} annotation
 */
function marksOf({ code, function_address: start, dso }) {
  return [qualifiers.get(code)?.trim(), start, `${start} in ${dso}`, `copy ${code}`];
}

/**
 * @param {Annotation} annotation
 * @returns {Settings}
 */
function nameFunction(annotation) {
  const binary = baseName(annotation.dso), others = functionsNamed(annotation.symbol, binary).filter((each) => each !== annotation);
  const isUnique = (/** @type {string | undefined} */ mark) => mark && !others.some((other) => marksOf(other).includes(mark));
  const which = others.length || qualifiers.has(annotation.code) ? marksOf(annotation).find(isUnique) : null;
  return { function: annotation.symbol, binary, which };
}

/**
 * Undefined unless the address names exactly one.
 * @param {URLSearchParams} wanted
 */
function findFunction(wanted) {
  const which = wanted.get("which");
  const found = functionsNamed(wanted.get("function"), wanted.get("binary")).filter((each) => !which || marksOf(each).includes(which));
  return found.length === 1 ? found[0] : undefined;
}

/** @param {Row} row */
function lineName({ file, line }) {
  return file ? `${baseName(file)}:${line}` : null;
}

/**
 * @param {Annotation} annotation
 * @param {Row} row
 */
function offsetOf({ function_address: start }, { address }) {
  return `0x${(BigInt(address) - BigInt(start)).toString(16)}`;
}

/**
 * The link from a row to its code, or null if the page does not hold that.
 * @param {Row} row
 */
function linkToCode(row) {
  const annotation = functionsByCode.get(row.code);
  if (!annotation) return null;
  return fragmentOf({ ...nameFunction(annotation), line: lineName(row), offset: row.address && offsetOf(annotation, row) });
}

/**
 * The instructions that an address points at. If another build moved the code, the line decides.
 * @param {Annotation} annotation
 * @param {URLSearchParams} wanted
 */
function findInstructions(annotation, wanted) {
  const line = wanted.get("line"), offset = wanted.get("offset");
  const onLine = annotation.rows.filter((row) => !line || lineName(row) === line);
  const exact = onLine.filter((row) => offsetOf(annotation, row) === offset);
  return exact.length || !line ? exact : onLine;
}

/**
 * @param {Column} column
 * @param {Row} row
 */
function linkFrom({ name }, row) {
  if (name === "sharing" || name === "data_address") return row.cache_line ? fragmentOf({ "cache-line": row.cache_line }) : null;
  return name === "symbol" || name === "address" || name === "file" ? linkToCode(row) : null;
}
