// Building elements. Strings only ever become text nodes, so no text from a run is read as markup.

/** `el("a.chip", {href}, "text")`. Children may be nested arrays; null and false are left out. */
export function el(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  const { style = {}, ...properties } = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  return fill(Object.assign(node, properties), rest);
}

export function fill(node, ...children) {
  const kept = children.flat(Infinity).filter((child) => child || child === 0);
  node.replaceChildren(...kept);
  return node;
}

const ICONS = {
  first: "M3 3h2v10H3zM13 3v10L6 8z",
  back: "M10.3 2.6 4.9 8l5.4 5.4 1.3-1.3L7.5 8l4.1-4.1z",
  play: "M4.5 2.5v11L13.5 8z",
  pause: "M4 3h3v10H4zM9 3h3v10H9z",
  forward: "M5.7 2.6 11.1 8l-5.4 5.4-1.3-1.3L8.5 8 4.4 3.9z",
  last: "M11 3h2v10h-2zM3 3v10l7-5z",
};

export function icon(name) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const [svg, path] = [make("svg"), make("path")];
  svg.setAttribute("viewBox", "0 0 16 16");
  path.setAttribute("d", ICONS[name]);
  return fill(svg, path);
}

export function iconButton(name, label, onclick) {
  return el("button.icon", { title: label, ariaLabel: label, onclick }, icon(name));
}

export const percent = (part, whole) => `${(100 * part) / (whole || 1)}%`;
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

/** Show what went wrong, or with no argument take it away. */
export function report(problem) {
  const box = document.getElementById("problem");
  box.textContent = problem?.message ?? problem ?? "";
  box.hidden = !problem;
}

/** Give `handle` the page's key presses. It returns true for a key that it has used. */
export function onKeys(signal, handle) {
  const listen = (event) => {
    const typing = event.target.matches("input:not([type=range]), select, textarea");
    if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
    if (handle(event)) event.preventDefault();
  };
  addEventListener("keydown", listen, { signal });
}
