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

export function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return fill(node, children);
}

export const icon = (name) => svg("svg", { viewBox: "0 0 16 16" }, svg("path", { d: ICONS[name] }));

export function iconButton(name, label, onclick) {
  return el("button.icon", { title: label, ariaLabel: label, onclick }, icon(name));
}

/** Make `nodes` the children, unless they are: a node that is moved loses its focus. */
export function arrange(parent, nodes) {
  const { children } = parent;
  const same = nodes.length === children.length && nodes.every((node, at) => node === children[at]);
  if (!same) fill(parent, nodes);
}

export function enlarge(image) {
  const dialog = el("dialog", image.cloneNode());
  dialog.onclick = () => dialog.close();
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
}

export const percent = (part, whole) => `${(100 * part) / (whole || 1)}%`;
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

/** The problem that is on the screen. */
export let reported = null;

/** Show what went wrong, or with no argument take it away. */
export function report(problem) {
  const box = document.getElementById("problem");
  box.textContent = problem?.message ?? problem ?? "";
  box.hidden = !problem;
  reported = problem;
}

// `:focus-visible` cannot tell this: a clicked button gets it at the next key press.
let focusedByPointer = false;
addEventListener("pointerdown", () => (focusedByPointer = true), true);
addEventListener("keydown", ({ key }) => (focusedByPointer &&= key !== "Tab"), true);

/** Whether a key belongs to the control that has the focus, and not to the page. */
function isTheControls({ target, key }) {
  if (target.matches("input:not([type=range]), textarea, form select")) return true;
  if (target.matches("select") && !focusedByPointer) return !["ArrowLeft", "ArrowRight"].includes(key);
  if (target.matches("a")) return key === "Enter";
  return !focusedByPointer && target.matches("button, summary") && [" ", "Enter"].includes(key);
}

/** Give `handle` the page's key presses. It returns true for a key that it has used. */
export function onKeys(signal, handle) {
  const listen = (event) => {
    if (event.key === "Tab" || event.ctrlKey || event.metaKey || event.altKey) return;
    if (!isTheControls(event) && handle(event)) event.preventDefault();
  };
  addEventListener("keydown", listen, { signal });
}
