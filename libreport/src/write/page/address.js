// The address's fragment says what shows, by names, so that a link outlives a new run of the page.

/** @typedef {Record<string, string | null | undefined>} Settings */

function settings() {
  return new URLSearchParams(location.hash.slice(1));
}

/**
 * Settings that are empty are left out.
 * @param {Settings} wanted
 */
function fragmentOf(wanted) {
  const parts = Object.entries(wanted).filter(([, value]) => value)
    .map(([name, value]) => `${name}=${encodeURIComponent(String(value)).replace(/%3A/g, ":")}`);
  return `#${parts.join("&") || "report"}`;
}

/**
 * Changes the address without a new entry in the history, so that Back does not undo each letter.
 * @param {Settings} changes
 */
function remember(changes) {
  history.replaceState(null, "", fragmentOf({ ...Object.fromEntries(settings()), ...changes }));
}
