// Shows the page that the URL names: the experiment, its tiles, one run, or two side by side.

import { readPlace } from "./address.js";
import { comparePage } from "./compare.js";
import { fill, report, sleep } from "./dom.js";
import { header } from "./facts.js";
import { runPage } from "./run.js";
import { get, NoAnswer, offline } from "./source.js";
import { sweepPage } from "./sweep.js";

const RETRY_MS = 1000;
const scrolls = new Map();
let current = null;

/** The same for places that one page shows. */
const keyOf = (place) => JSON.stringify([place.run, place.with, "all" in place]);

async function route() {
  const place = readPlace();
  const key = keyOf(place);
  if (current?.key !== key) {
    if (current?.shown) scrolls.set(current.key, scrollY);
    current?.life.abort();
    const life = new AbortController();
    report();
    current = { key, life, opening: open(place, life.signal) };
  }
  const entry = current;
  const { page, run } = await entry.opening;
  if (entry !== current) return;
  if (!entry.shown) scrollTo(0, scrolls.get(key) ?? 0);
  entry.shown = true;
  if (run) entry.key = keyOf({ run });
  await page?.move({ run, ...place });
}

/** It waits for a server that does not answer. */
async function open(place, signal) {
  const root = fill(document.getElementById("page"), header());
  while (!signal.aborted) {
    try {
      return await build(root, place, signal);
    } catch (error) {
      if (!(error instanceof NoAnswer)) throw error;
      report(error);
      await sleep(RETRY_MS);
    }
  }
  return {};
}

async function build(root, place, signal) {
  if (place.with) return { page: await comparePage(root, place, signal) };
  let { run } = place;
  if (!run) {
    const experiment = offline ? { runs: await get("runs") } : await get("experiment");
    // A person's game and an exported file are one run, with no experiment around it.
    const alone = !location.hash && experiment.runs.length === 1 && experiment.runs[0].id;
    if (experiment.arms && !alone) return { page: sweepPage(root, place, signal, experiment) };
    run = experiment.runs[0].name;
  }
  return { page: await runPage(root, { run }, signal), run };
}

history.scrollRestoration = "manual";
addEventListener("unhandledrejection", (event) => {
  report(event.reason);
  if (event.reason instanceof NoAnswer) event.preventDefault();
});
addEventListener("hashchange", () => route().catch(report));
route().catch(report);
