// Where the page gets its data: from the server, or from the bundle inside an exported file.

import { report, sleep } from "./dom.js";

const IMAGES_KEPT = 48;
const token = new URLSearchParams(location.search).get("token");
const bundle = await readBundle(document.getElementById("bundle"));
const images = new Map();
const runIds = new Map();

export const offline = Boolean(bundle);

async function readBundle(element) {
  if (!element) return null;
  const text = atob(element.textContent);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

/** The address of a resource, which an <img> can take. */
export function url(path, run = "") {
  if (offline) return bundle.answers[bundle.paths[path]];
  return `api/${path}?${new URLSearchParams({ run, ...(token && { token }) })}`;
}

export async function get(path, run) {
  const answer = offline ? JSON.parse(url(path)) : await ask(url(path, run));
  if (path === "run" || path === "runs") [answer].flat().forEach(reloadIfReplaced);
  return answer;
}

/** A folder may be deleted and played again. Nothing that the page has kept of it holds then. */
function reloadIfReplaced({ name, id }) {
  if (!id) return;
  if (runIds.has(name) && runIds.get(name) !== id) location.reload();
  runIds.set(name, id);
}

export function play(call) {
  return ask(url("play"), { method: "POST", body: JSON.stringify(call) });
}

async function ask(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("The viewer does not answer. Is its command still running?");
  });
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
      reject(new Error(`A frame of ${label} could not be read.`));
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
      report(error);
    }
  }
}
