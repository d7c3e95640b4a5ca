// A function's source, and its instructions, as lines of text that have counts.

/**
 * @typedef {object} Line
 * @property {string} text
 * @property {string} [place] a line number or an address
 * @property {string} [label] goes ahead of the text
 * @property {string} [remark] follows the text
 * @property {string} [look] "heading" or "aside"
 * @property {number} [depth] of inlining
 * @property {Row} [counts]
 * @property {boolean} [isMarked]
 */

/**
 * What was counted in a function. The rows are by address, by line, and by the line that inlined them.
 * @typedef {{columns: Column[], instructions: Map<string, Row[]>, lines: Map<string, Row[]>, inlined: Map<string, Row[]>}} Counts
 */

const DEEPEST_INDENT = 6;
const LISTED_TARGETS = 12;

/**
 * The line of the function itself, from which any inlined code was called.
 * @param {Row} instruction
 * @returns {Row}
 */
function outerLine(instruction) {
  return instruction.callers?.[0] ?? (instruction.file ? instruction : { file: instruction.near_file, line: instruction.near_line });
}

/**
 * Verdicts do not add up, so in a comparison a line has a row for each of its instructions.
 * @param {Annotation} annotation
 * @param {Row[]} rows
 */
function changesByLine(annotation, rows) {
  const instructions = new Map(annotation.rows.map((row) => [row.address, row]));
  const placed = rows.map((row) => ({ row, instruction: instructions.get(row.address) ?? row }));
  const byOuterLine = (/** @type {boolean} */ isInlined) => new Map(
    [...groupBy(placed.filter(({ instruction }) => Boolean(instruction.callers) === isInlined), ({ instruction }) => lineKey(outerLine(instruction)))]
      .map(([line, group]) => [line, group.map(({ row }) => row)]));
  return { lines: byOuterLine(false), inlined: byOuterLine(true) };
}

/**
 * The branch view's counts come with the code, and any other's as details.
 * @param {Annotation} annotation
 * @returns {Counts}
 */
function countsOf(annotation) {
  const details = detailsOf("instructions", annotation), section = details ?? annotation;
  const columns = columnsOf(section).filter(({ key, name }) => !key && section.rows.some((row) => name in row));
  const instructions = groupBy(section.rows, (row) => row.address);
  if (page.command === "diff") return { columns, instructions, ...changesByLine(annotation, details?.rows ?? []) };
  const lines = detailsOf("lines", annotation)?.rows ?? annotation.lines.map(withoutUnknowns);
  const inlined = detailsOf("calling lines", annotation)?.rows ?? annotation.calling_lines.map(withoutUnknowns);
  return { columns, instructions, lines: groupBy(lines, lineKey), inlined: groupBy(inlined, lineKey) };
}

/**
 * What a line inlined, with the counts of all of it.
 * @param {Row} counts
 * @param {Row[]} instructions those that it inlined, the hottest first
 * @param {Map<string, string>} texts
 * @returns {Line}
 */
function inlinedLine(counts, instructions, texts) {
  const own = instructions.filter((row) => row.file && (!counts.address || row.address === counts.address));
  const names = [...new Set(own.map(lineName))], listed = names.slice(0, 3).join(", ");
  const remark = names.length === 1 ? texts.get(lineKey(own[0])) : names.length > 3 ? `and ${names.length - 3} more lines` : "";
  return { look: "aside", depth: 1, text: `\u21b3 inlined${listed && ":"} ${listed}`, remark, counts };
}

/** @param {Annotation} annotation */
function textsOf({ source }) {
  return new Map(source.map((line) => [lineKey(line), line.text.trim()]));
}

/**
 * The function's own file comes first, and then the files that it inlined code from.
 * @param {Annotation} annotation
 * @param {Counts} counts
 * @param {Row[]} marked instructions
 * @returns {Line[]}
 */
function sourceLines(annotation, counts, marked) {
  const texts = textsOf(annotation);
  const [ownFile] = [...groupBy(annotation.rows, (row) => outerLine(row).file)].filter(([file]) => file)
    .sort((a, b) => b[1].length - a[1].length).map(([file]) => file);
  const heat = heatColumn(counts.columns)?.name ?? "", heatOf = (/** @type {Row} */ row) => counts.instructions.get(row.address)?.[0][heat] ?? -1;
  const inlinedAt = groupBy(annotation.rows.filter((row) => row.callers).sort((a, b) => heatOf(b) - heatOf(a)), (row) => lineKey(outerLine(row)));
  const source = [...annotation.source].sort((a, b) => Number(b.file === ownFile) - Number(a.file === ownFile));
  // Without the text of the line that called it, inlined code is marked at its own line.
  const targets = marked.map((row) => (row.callers && !texts.has(lineKey(outerLine(row))) ? { ...row, callers: undefined } : row));
  return source.flatMap((line, index) => {
    const key = lineKey(line), before = source[index - 1], [first, ...others] = counts.lines.get(key) ?? [];
    const marks = (/** @type {Row | undefined} */ row, /** @type {boolean} */ isInlined) => targets.some((each) =>
      lineKey(outerLine(each)) === key && Boolean(each.callers) === isInlined && (!row?.address || row.address === each.address));
    /** @type {Line[]} */
    const lines = [
      { place: String(line.line), text: line.text, counts: first, isMarked: marks(first, false) },
      ...others.map((row) => ({ look: "aside", depth: 1, text: `\u21b3 also at ${row.address}`, counts: row, isMarked: marks(row, false) })),
      ...(counts.inlined.get(key) ?? []).map((row) => ({ ...inlinedLine(row, inlinedAt.get(key) ?? [], texts), isMarked: marks(row, true) })),
    ];
    if (before?.file !== line.file) return [{ look: "heading", text: line.file }, ...lines];
    return before.line + 1 === line.line ? lines : [{ look: "heading", text: "\u22ef" }, ...lines];
  });
}

/**
 * The lines that an instruction stands under, the outermost first.
 * @param {Row | undefined} instruction
 * @returns {Row[]}
 */
function headingsOf(instruction) {
  if (instruction?.near_file) return [{ ...outerLine(instruction), isNear: true }];
  return instruction?.file ? [...instruction.callers ?? [], instruction] : [];
}

/**
 * Where a load was served from, or where an indirect branch went.
 * @param {Row} instruction
 * @param {Row[]} sources
 * @param {number} depth
 * @returns {Line[]}
 */
function asidesOf(instruction, sources, depth) {
  const served = [...sources].sort((a, b) => b.loads - a.loads).map((row) => `${row.source ?? "unknown"} (${count(row.loads)})`).join(", ");
  const targets = (instruction.target_lines ?? []).slice(0, LISTED_TARGETS).map((/** @type {Row} */ target) =>
    `\u2192 ${target.share === null ? "" : `${percent(target.share)} `}${lineName(target)}`);
  if (!targets.length && instruction.targets) targets.push(`\u2192 ${instruction.targets}`);
  return [...(sources.some((row) => row.source) ? [`served from ${served}`] : []), ...targets].map((text) => ({ look: "aside", depth, text }));
}

/**
 * Inlined code is indented under the line that called it.
 * @param {Annotation} annotation
 * @param {Counts} counts
 * @param {Row[]} marked
 * @returns {Line[]}
 */
function instructionLines(annotation, counts, marked) {
  const texts = textsOf(annotation), sources = groupBy(detailsOf("instruction breakdown", annotation)?.rows ?? [], (row) => row.address);
  return annotation.rows.flatMap((instruction, index) => {
    const { address, skipped } = instruction, headings = headingsOf(instruction);
    const above = skipped ? [] : headingsOf(annotation.rows[index - 1]);
    let shared = headings.findIndex((line, depth) => !above[depth] || lineKey(above[depth]) !== lineKey(line));
    // A line's heading is repeated where its own code resumes after what it inlined.
    if (shared < 0) shared = headings.length - Number(above.length > headings.length);
    const depth = Math.max(headings.length, 1), [first, ...others] = counts.instructions.get(address) ?? [];
    return [
      ...(skipped ? [{ look: "heading", text: `\u22ef ${count(skipped)} left out` }] : []),
      ...headings.map((line, level) => ({
        look: "heading", depth: level, label: `${line.isNear ? "near " : ""}${lineName(line)}`, text: line.text?.trim() ?? texts.get(lineKey(line)) ?? (level ? "(inlined)" : ""),
      })).slice(Math.max(shared, 0)),
      { place: address, depth, text: instruction.instruction ?? "(no code)", counts: first, isMarked: marked.includes(instruction) },
      ...others.map((row) => ({ look: "aside", depth, text: "\u21b3 as another kind of branch", counts: row })),
      ...asidesOf(instruction, sources.get(address) ?? [], depth + 1),
    ];
  });
}

/**
 * The column that shades a listing's rows. A comparison's are coloured by their verdicts.
 * @param {Column[]} columns
 */
function heatColumn(columns) {
  if (page.command === "diff") return undefined;
  return columns.find(({ look }) => look === "portion") ?? columns.find(({ look }) => look === "weight") ?? columns[0];
}

/**
 * What a narrow screen keeps, so that the code is in sight.
 * @param {Column[]} columns
 */
function mainColumns(columns) {
  const rates = columns.filter(({ name }) => /^(verdict|(old_|new_|modelled_)?miss_rate)$/.test(name));
  return rates.length ? rates : columns.slice(0, 2);
}

/**
 * @param {string} title
 * @param {Column[]} columns
 * @param {Line[]} lines
 * @param {Child} note
 */
function drawListing(title, columns, lines, note) {
  const rows = lines.map((line) => line.counts ?? {}), makers = cellMakers(columns, rows), main = mainColumns(columns);
  const heat = heatColumn(columns), most = largest(rows.map((row) => row[heat?.name ?? ""] ?? 0), Number.MIN_VALUE);
  const rank = (/** @type {HTMLElement} */ cell, /** @type {number} */ index) => {
    cell.classList.toggle("minor", !main.includes(columns[index]));
    return cell;
  };
  const body = lines.map(({ text, place, label, remark, look, depth = 0, counts = {}, isMarked }) => {
    const share = (counts[heat?.name ?? ""] ?? 0) / most, looks = [look, share && "hot", sureChange(counts), isMarked && "marked"];
    return make("tr", { class: looks.filter(Boolean).join(" "), style: `--heat:${share};--depth:${Math.min(depth, DEEPEST_INDENT)}` },
      ...columns.map((column, index) => (column.name in counts ? makers[index](counts) : make("td", {}))).map(rank),
      make("td", { class: `number mono faint ${title === "Source" ? "" : "minor"}` }, place),
      make("td", { class: "text" }, label && make("b", {}, `${label}  `), text, remark && `  ${remark}`));
  });
  const heads = columns.map((column) => make("th", { scope: "col", class: isNumeric(column) && column.look !== "interval" ? "number" : "" }, titleOf(column))).map(rank);
  heads.push(title === "Source" ? make("th", { scope: "col", class: "number" }, "Line") : make("th", { scope: "col", class: "number minor" }, "Address"),
    make("th", { scope: "col" }, "Code"));
  const table = make("table", { class: "code" }, make("thead", {}, make("tr", {}, ...heads)), fill(make("tbody", {}), {}, body));
  /** @type {[string, string][]} */
  const key = heat ? [["heat", `shaded by ${heat.title}`]] : CHANGE_KEY.slice(0, -1);
  if (lines.some(({ isMarked }) => isMarked)) key.push(["marked", "what the link leads to"]);
  return card(title, columns.length > 0 && drawKey(key), make("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": title }, table), note);
}
