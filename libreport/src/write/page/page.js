// The report, and the way from it to a function or a cache line and back.

/** @param {string} id */
function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {{name: string | null, report: Row}[]} */
const healths = page.health.old ? ["old", "new"].map((name) => ({ name, report: page.health[name] })) : [{ name: null, report: page.health }];

/** @param {{name: string | null, report: Row}} health */
function drawHealth({ name, report }) {
  const part = (/** @type {string} */ kind, /** @type {number} */ bytes) => make("span", { class: kind, style: `width:${100 * bytes / (report.bytes || 1)}%` });
  const summary = `${size(report.bytes)} of trace: ${size(report.decoded_bytes)} decoded, ${size(report.padding_bytes)} of padding, ${size(report.skipped_bytes)} skipped.`;
  const warnings = report.warnings.map((/** @type {Row} */ warning) => make("div", { class: "warning" },
    make("p", {}, make("b", { class: "mono" }, warning.code), ` ${warning.message}`), make("p", { class: "small faint" }, warning.hint)));
  // Padding is no loss, so a healthy trace's bar is full.
  return card(name ? `Health: ${name}` : "Health", drawKey([["good", "decoded, or padding"], ["bad", "skipped"]]),
    make("div", { class: "bytes" }, part("read", report.decoded_bytes + report.padding_bytes), part("skipped", report.skipped_bytes)),
    make("p", { class: "small faint" }, summary, warnings.length ? "" : " No warnings."), ...warnings);
}

function drawFilterNotice() {
  return page.filter && make("p", { class: "notice" }, make("b", {}, "Filtered: "), "this page counts only what passes ", make("span", { class: "mono" }, page.filter));
}

/** @param {number} warnings */
function drawWarningCount(warnings) {
  const button = make("button", { class: "small unsure", type: "button" }, `${warnings} warning${warnings === 1 ? "" : "s"} about the trace \u2193`);
  button.addEventListener("click", () => element("health").scrollIntoView());
  return button;
}

function drawHeadline() {
  const warnings = healths.reduce((sum, { report }) => sum + report.warnings.length, 0);
  const facts = page.facts.map(({ label, value, detail }) => make("div", { class: "fact" },
    make("dt", {}, label), make("dd", {}, value, detail && make("small", {}, detail))));
  return [
    make("div", { class: "brand" }, `armtrace ${page.command}`),
    make("h1", { class: page.tone }, page.verdict),
    drawFilterNotice(),
    make("dl", { class: "facts" }, ...facts),
    ...page.notes.map((note) => make("p", { class: "small faint" }, note)),
    warnings > 0 && drawWarningCount(warnings),
  ];
}

function drawReport() {
  /** @type {Record<string, (section: Section, width: number) => Child>} */
  const charts = { curve: drawTime, bars: drawCpus, scatter: drawScatter };
  const sections = page.sections.filter(({ rows }) => rows.length);
  // The table that explains a comparison's verdict comes first.
  const ranked = tables.filter(({ rows }) => rows.length).sort((a, b) => Number(b.rows.some(sureChange)) - Number(a.rows.some(sureChange)));
  // Charts are drawn near the size at which they show, so that their text is like the page's.
  const room = element("report").clientWidth - 40, plots = sections.filter(({ type }) => type in charts).length;
  const width = Math.max((plots > 1 && room >= 856 ? room / 2 : room) - 40, 320);
  element("report").replaceChildren();
  fill(element("report"), {}, [
    ...drawHeadline(),
    make("div", { class: "charts" }, ...sections.map((section) => charts[section.type]?.(section, width))),
    ...sections.filter(({ type }) => type === "flame").map(drawFlame),
    ...ranked.map(drawTable),
    ...(page.command === "annotate" && functions.length === 1 ? drawCode(functions[0], []) : []),
    make("div", { id: "health", class: "charts" }, ...healths.map(drawHealth)),
  ]);
}

/** The address of the report as it was left, with its tables' filters and orders. */
let reportFragment = "#report";
/** @type {{scroll: number, focus: Element | null} | null} */
let departure = null;

/** Brings the marked row of each listing to the middle of its box, and the first box onto the screen. */
function showMarks() {
  const boxes = [...element("detail").querySelectorAll(".scroll")].filter((box) => box.querySelector(".marked"));
  for (const box of boxes) box.scrollTop = /** @type {HTMLElement} */ (box.querySelector(".marked")).offsetTop - box.clientHeight / 2;
  boxes[0]?.scrollIntoView();
}

/** @param {Child[]} content */
function showDetail(content) {
  element("report").hidden = true;
  element("detail").hidden = false;
  element("detail").replaceChildren();
  fill(element("detail"), {}, content).querySelector("h1")?.focus();
  scrollTo(0, 0);
  showMarks();
}

function showReport() {
  const left = fragmentOf(Object.fromEntries(settings())) === reportFragment && departure;
  element("detail").hidden = true;
  element("report").hidden = false;
  departure = null;
  if (!left) return drawReport();
  if (left.focus instanceof HTMLElement) left.focus.focus();
  scrollTo(0, left.scroll);
}

/** @param {HashChangeEvent} [event] */
function route(event) {
  const wanted = settings(), cacheLine = wanted.get("cache-line");
  if (!cacheLine && !wanted.has("function")) return showReport();
  if (event && !element("report").hidden) {
    departure = { scroll: scrollY, focus: document.activeElement };
    reportFragment = fragmentOf(Object.fromEntries(new URLSearchParams(new URL(event.oldURL).hash.slice(1))));
  }
  showDetail(cacheLine ? drawCacheLine(cacheLine) : drawFunction(wanted));
}

document.title = `armtrace ${page.command}: ${page.verdict}`;
route();
addEventListener("hashchange", route);
