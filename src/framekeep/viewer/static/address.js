// The part of the URL after "#" says what is shown, as in #run=demo-prism&t=67&f=5.

import { el } from "./dom.js";

const ADDRESS = /\bt(\d{1,7})(?: f(\d{1,5}))?\b/g;
// Browsers limit how often a page may rewrite its URL.
const REWRITE_MS = 120;
let rewrite;
let lastRead;

export const href = (place) => `#${new URLSearchParams(place)}`;

export function readPlace() {
  clearTimeout(rewrite);
  lastRead = location.hash;
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

export function writePlace(place) {
  clearTimeout(rewrite);
  rewrite = setTimeout(() => {
    // A link may just have been followed, with its "hashchange" still to come.
    if (location.hash !== lastRead) return;
    history.replaceState(null, "", href(place));
    lastRead = location.hash;
  }, REWRITE_MS);
}

/** A number from the URL, or undefined. */
export const whole = (text) => (/^\d+$/.test(text) ? Number(text) : undefined);

/** What finds a searched text, in any case. */
export const patternOf = (query) => new RegExp(query.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"), "gi");

/** As `linked`, with each occurrence of `query` marked. */
export function marked(text, run, query) {
  const pieces = [];
  let done = 0;
  for (const { index, 0: match } of query ? text.matchAll(patternOf(query)) : []) {
    pieces.push(linked(text.slice(done, index), run), el("mark", match));
    done = index + match.length;
  }
  return [...pieces, linked(text.slice(done), run)];
}

/** The text, with each address like `t67 f5` as a link into the run. */
export function linked(text, run) {
  const pieces = [];
  let done = 0;
  for (const found of text.matchAll(ADDRESS)) {
    const [address, t, f] = found;
    const link = el("a.address", { href: href({ run, t, ...(f && { f }) }) }, address);
    pieces.push(text.slice(done, found.index), link);
    done = found.index + address.length;
  }
  return [...pieces, text.slice(done)];
}
