// Where the page gets its data: from the server, or from the bundle inside an exported file.

import { report, reported, sleep } from "./dom.js";

const IMAGES_KEPT = 48;
const token = new URLSearchParams(location.search).get("token");
const bundle = await readBundle(document.getElementById("bundle"));
const images = new Map();
const runIds = new Map();

export const offline = Boolean(bundle);

/** A failure that is over as soon as the server answers anything. */
export class NoAnswer extends Error {}

async function readBundle(element) {
  if (!element) return null;
  const text = atob(element.textContent);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  // A number stands for the answer of an earlier entry.
  const entries = await new Response(stream).json();
  const answerOf = (stored) => (typeof stored === "number" ? entries[stored][1] : stored);
  return new Map(entries.map(([path, stored]) => [path, answerOf(stored)]));
}

/** The address of a resource, which an <img> can take. */
export function url(path, run = "") {
  if (offline) return bundle.get(path);
  return `api/${path}?${new URLSearchParams({ run, ...(token && { token }) })}`;
}

export async function get(path, run) {
  const answer = offline ? JSON.parse(url(path)) : await ask(url(path, run));
  if (path === "run") reloadIfReplaced(answer);
  return answer;
}

/** All that was said in a run. An exported file has it in pages. */
export async function passages(run) {
  if (!offline) return get("text", run);
  const pages = [...bundle.keys()].filter((path) => path.startsWith("text/"));
  return (await Promise.all(pages.map((path) => get(path)))).flat();
}

/** An exported file has the map only for each level's last turn. */
export function levelMap(run, turn) {
  while (offline && !bundle.has(`map/${turn}`)) turn++;
  return get(`map/${turn}`, run);
}

/** A folder may be deleted and played again. Nothing that the page has kept of it holds then. */
function reloadIfReplaced({ name, id }) {
  if (runIds.has(name) && runIds.get(name) !== id) location.reload();
  runIds.set(name, id);
}

export function play(call) {
  return ask(url("play"), { method: "POST", body: JSON.stringify(call) });
}

async function ask(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new NoAnswer("The viewer does not answer. Is its command still running?");
  });
  if (reported instanceof NoAnswer) report();
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** A frame, loaded; -1 is the turn's last. Recent ones are kept, so one can be asked for early. */
export function frameImage(run, turn, frame) {
  const src = url(`frame/${turn}/${frame === -1 ? "last" : frame}`, run);
  if (!images.has(src)) {
    if (images.size >= IMAGES_KEPT) images.delete(images.keys().next().value);
    images.set(src, load(src, `t${turn}`));
  }
  return images.get(src);
}

function load(src, label) {
  return new Promise((resolve, reject) => {
    const image = Object.assign(new Image(), { src, onload: () => resolve(image) });
    image.onerror = () => {
      images.delete(src);
      // An image does not say why it failed, so the server is asked.
      const unread = () => reject(new Error(`A frame of ${label} could not be read.`));
      if (offline) unread();
      else ask(src).catch((error) => (error instanceof NoAnswer ? reject(error) : unread()));
    };
  });
}

/** Call `refresh` again and again while the page is shown. A failure is shown until it passes. */
export async function keepFresh(signal, milliseconds, refresh) {
  let failed = false;
  while (!offline) {
    await sleep(milliseconds);
    if (signal.aborted) return;
    if (document.hidden) continue;
    try {
      await refresh();
      if (failed) report();
      failed = false;
    } catch (error) {
      failed = true;
      if (!signal.aborted) report(error);
    }
  }
}
