// Elements and numbers. Names from a capture only ever become text nodes, never markup.
"use strict";

/** @typedef {Record<string, any>} Row */
/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 * @returns {T}
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...Child} children
 * @returns {HTMLElement}
 */
function make(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {number} value */
function count(value) {
  return Math.round(value).toLocaleString("en-US");
}

/** @param {number} value */
function signed(value, digits = 0) {
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  const text = Math.abs(value).toLocaleString("en-US", options);
  return /[1-9]/.test(text) ? (value > 0 ? "+" : "\u2212") + text : text;
}

/** @param {number} fraction */
function percent(fraction) {
  return `${(100 * fraction).toFixed(fraction >= 0.9995 ? 0 : fraction >= 0.09995 ? 1 : 2)}%`;
}

/** @param {number} bytes */
function size(bytes) {
  const unit = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 3);
  return unit ? `${(bytes / 1024 ** unit).toPrecision(bytes / 1024 ** unit < 1000 ? 3 : 4)} ${"KMG"[unit - 1]}iB` : `${bytes} bytes`;
}

/** @param {number} nanoseconds */
function duration(nanoseconds) {
  const unit = Math.min(Math.floor(Math.log10(Math.max(nanoseconds * 1.0005, 1)) / 3), 3), value = nanoseconds / 1000 ** unit;
  return `${unit && value < 1000 ? value.toPrecision(3) : count(value)} ${["ns", "\u00b5s", "ms", "s"][unit]}`;
}

/**
 * Math.max(...values) overflows the stack on a long list.
 * @param {number[]} values
 */
function largest(values, least = 0) {
  return values.reduce((a, b) => Math.max(a, b), least);
}

/** @param {string} path */
function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * A value and its interval, drawn on a scale from `from` to `to`. An end that is off it fades.
 * @param {{value: number, low: number, high: number}} estimate
 * @param {[number, number]} scale
 * @param {string} tone
 */
function drawInterval({ value, low, high }, [from, to], tone) {
  const at = (/** @type {number} */ x) => 100 * Math.min(Math.max((x - from) / (to - from), 0), 1);
  return make("span", { class: `interval ${tone}`, "aria-hidden": "true" },
    from < 0 && make("span", { class: "zero", style: `left:${at(0)}%` }),
    make("span", { class: `span ${high > to ? "cut-high" : ""} ${low < from ? "cut-low" : ""}`, style: `left:${at(low)}%;width:${at(high) - at(low)}%` }),
    make("span", { class: "point", style: `left:${at(value)}%` }));
}

/**
 * @param {Row} row
 * @param {string} name
 */
function estimateOf(row, name) {
  return { value: row[name], low: row[`${name}_low`] ?? row[name], high: row[`${name}_high`] ?? row[name] };
}

/**
 * @param {string} title
 * @param {Child} control
 * @param {...Child} children
 */
function card(title, control, ...children) {
  return make("section", { "aria-label": title }, make("header", {}, make("h2", {}, title), control), ...children);
}

/** @type {[string, string][]} */
const CHANGE_KEY = [["regressed", "regressed"], ["added", "new code that misses"], ["improved", "improved"], ["faint", "unchanged or undecided"]];

/**
 * A key to colours. Each entry is a colour's class, and its meaning.
 * @param {[string, string][]} entries
 */
function drawKey(entries) {
  return make("p", { class: "key small faint" }, ...entries.map(([colour, meaning]) => make("span", {}, make("i", { class: colour }), meaning)));
}
