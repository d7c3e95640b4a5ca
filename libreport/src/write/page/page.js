// The report, and the way from it to a function and back. The address's fragment says which shows.

/**
 * @typedef {object} Page
 * @property {string} command
 * @property {string} verdict
 * @property {string} tone
 * @property {Row[]} facts
 * @property {string[]} notes
 * @property {Section[]} sections
 * @property {Row} health of the capture, or with an `old` and a `new`
 */

/** @param {string} id */
function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {Page} */
const page = JSON.parse(element("data").textContent ?? "");
const functions = /** @type {Annotation[]} */ (page.sections.filter(({ type }) => type === "code"));
/** @type {{name: string | null, report: Row}[]} */
const healths = page.health.old ? ["old", "new"].map((name) => ({ name, report: page.health[name] })) : [{ name: null, report: page.health }];

/** @type {Linker} */
function linkTo(row) {
  const isNamed = (/** @type {Annotation} */ { dso, symbol }) => symbol === row.symbol && dso === row.dso;
  // Static functions can share a name. A comparison's addresses may be those of the old build.
  const holds = (/** @type {Annotation} */ { start, size }) => page.command === "diff" || !row.address
    || (BigInt(row.address) >= BigInt(start) && BigInt(row.address) - BigInt(start) < size);
  const index = functions.findIndex((each) => isNamed(each) && holds(each));
  return index < 0 ? null : `#function-${index}`;
}

/** @param {{name: string | null, report: Row}} health */
function drawHealth({ name, report }) {
  const part = (/** @type {string} */ kind) => make("span", { class: kind, style: `width:${100 * report[`${kind}_bytes`] / (report.bytes || 1)}%` });
  const summary = `${size(report.bytes)} of trace: ${size(report.decoded_bytes)} decoded, ${size(report.padding_bytes)} of padding, ${size(report.skipped_bytes)} skipped.`;
  const warnings = report.warnings.map((/** @type {Row} */ warning) => make("div", { class: "warning" },
    make("p", {}, make("b", { class: "mono" }, warning.code), ` ${warning.message}`), make("p", { class: "small faint" }, warning.hint)));
  return card(name ? `Health: ${name}` : "Health", null, make("div", { class: "bytes" }, part("decoded"), part("skipped")),
    make("p", { class: "small faint" }, summary, warnings.length ? "" : " No warnings."), ...warnings);
}

function drawHeadline() {
  const warnings = healths.reduce((sum, { report }) => sum + report.warnings.length, 0);
  const facts = page.facts.map(({ label, value, detail }) => make("div", { class: "fact" },
    make("dt", {}, label), make("dd", {}, value, detail && make("small", {}, detail))));
  return [
    make("div", { class: "brand" }, `armtrace ${page.command}`),
    make("h1", { class: page.tone }, page.verdict),
    make("dl", { class: "facts" }, ...facts),
    ...page.notes.map((note) => make("p", { class: "small faint" }, note)),
    warnings > 0 && make("p", { class: "small" }, make("a", { class: "unsure", href: "#health" }, `${warnings} warning${warnings === 1 ? "" : "s"} about the trace`)),
  ];
}

function drawReport() {
  /** @type {Record<string, (section: Section, width: number) => Child>} */
  const charts = { curve: drawTime, bars: drawCpus, scatter: drawScatter };
  const sections = page.sections.filter(({ rows }) => rows.length);
  // The table that explains a comparison's verdict comes first.
  const tables = sections.filter(({ type }) => type === "table")
    .sort((a, b) => Number(b.rows.some(isSure)) - Number(a.rows.some(isSure)));
  // Charts are drawn near the size at which they show, so that their text is like the page's.
  const room = element("report").clientWidth - 40, plots = sections.filter(({ type }) => type in charts).length;
  const width = Math.max((plots > 1 && room >= 856 ? room / 2 : room) - 40, 320);
  fill(element("report"), {}, [
    ...drawHeadline(),
    make("div", { class: "charts" }, ...sections.map((section) => charts[section.type]?.(section, width))),
    ...sections.filter(({ type }) => type === "flame").map(drawFlame),
    ...tables.map((section) => drawTable(section, linkTo)),
    ...(page.command === "annotate" && functions.length === 1 ? drawFunction(functions[0]) : []),
    make("div", { id: "health", class: "charts" }, ...healths.map(drawHealth)),
  ]);
}

/** @type {{scroll: number, focus: Element | null} | null} */
let departure = null;

function route() {
  const annotation = functions[Number(/^#function-(\d+)$/.exec(location.hash)?.[1])];
  if (annotation) departure ??= { scroll: scrollY, focus: document.activeElement };
  element("report").hidden = Boolean(annotation);
  element("function").hidden = !annotation;
  if (annotation) {
    const title = make("h1", { tabindex: -1 }, annotation.symbol);
    element("function").replaceChildren(make("a", { class: "brand", href: "#report" }, "\u2190 Back to the report"),
      title, make("p", { class: "small faint" }, annotation.dso, page.command === "diff" && ", in the new run"), ...drawFunction(annotation));
    title.focus();
    scrollTo(0, 0);
  } else if (departure) {
    if (departure.focus instanceof HTMLElement) departure.focus.focus();
    scrollTo(0, departure.scroll);
    departure = null;
  }
}

document.title = `armtrace ${page.command}: ${page.verdict}`;
drawReport();
route();
addEventListener("hashchange", route);
