// What the page holds, and what its parts have to do with each other.

/** @typedef {{name: string, title: string, look: string, partner: string | null, stand_in: string | null, key: boolean, faint: boolean}} Column */
/** @typedef {{type: string, title: string, left_out: number, columns: Column[], rows: Row[], caveat?: string}} Section */

/**
 * A function's instructions. Rows of that function, in any section, have the same `code`.
 * @typedef {Section & {code: number, dso: string, symbol: string, short_symbol: string | null, function_address: string, source: Row[],
 *                      lines: Row[], calling_lines: Row[], left_out_branches: number}} Annotation
 */

/**
 * @typedef {object} Page
 * @property {string} command
 * @property {string} verdict
 * @property {string} tone
 * @property {string} [filter] the options that chose the samples
 * @property {number} [most_functions] if there were more than the page holds the code of
 * @property {Row[]} facts
 * @property {string[]} notes
 * @property {Section[]} sections
 * @property {Row} health of the capture, or with an `old` and a `new`
 */

/** @param {Row} row */
function withoutUnknowns(row) {
  return Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null));
}

/**
 * A long text is held once, in `texts`, and {"$": INDEX} stands for it. A row is a list of the
 * values of its section's `fields`, and becomes an object of those that are known.
 * @returns {Page}
 */
function readPage() {
  const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
  const expand = (/** @type {Row} */ holder) => {
    for (const [name, value] of Object.entries(holder)) {
      if (value?.$ !== undefined) holder[name] = data.texts[value.$];
      else if (value && typeof value === "object") expand(value);
    }
  };
  expand(data.sections);
  for (const section of data.sections) {
    section.rows = section.rows.map((/** @type {unknown[]} */ values) =>
      withoutUnknowns(Object.fromEntries(values.map((value, index) => [section.fields[index], value]))));
  }
  return data;
}

const page = readPage();
const tables = page.sections.filter(({ type }) => type === "table");
const functions = /** @type {Annotation[]} */ (page.sections.filter(({ type }) => type === "code"));
const functionsByCode = new Map(functions.map((each) => [each.code, each]));

/**
 * The part of a section that is about one function.
 * @param {Section} section
 * @param {Annotation} annotation
 * @returns {Section}
 */
function partOf(section, { code }) {
  const isCut = section.type === "table" && section.left_out > 0 && section.columns.some(({ name }) => name === "address");
  return { ...section, left_out: 0, caveat: isCut ? "only those in the report's own table" : "", rows: section.rows.filter((row) => row.code === code) };
}

/**
 * A function's part of the details of a title, if the page has any.
 * @param {string} title
 * @param {Annotation} annotation
 */
function detailsOf(title, annotation) {
  const section = page.sections.find((each) => each.type === "details" && each.title === title);
  return section && partOf(section, annotation);
}

/** @param {Row} row */
function lineKey(row) {
  return `${row.line} ${row.file}`;
}

/**
 * "regressed", "improved", or "added" for new code that misses. Null unless the row surely changed.
 * @param {Row} row
 * @returns {string | null}
 */
function sureChange({ verdict, extra_misses: extra }) {
  return verdict === "regressed" || verdict === "improved" || (verdict === "added" && extra > 0) ? verdict : null;
}

/**
 * @template T, K
 * @param {T[]} items
 * @param {(item: T) => K} keyOf
 */
function groupBy(items, keyOf) {
  /** @type {Map<K, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)?.push(item);
  }
  return groups;
}
