// Shows the page that the URL names: all runs, one run, or two side by side.

import { readPlace } from "./address.js";
import { comparePage } from "./compare.js";
import { fill, report } from "./dom.js";
import { header } from "./facts.js";
import { runPage } from "./run.js";
import { get } from "./source.js";
import { sweepPage } from "./sweep.js";

let current = null;

async function route() {
  const place = readPlace();
  if (!location.hash) {
    const runs = await get("runs");
    if (runs.length === 1) place.run = runs[0].name;
  }
  const key = JSON.stringify([place.run, place.with]);
  if (current?.key !== key) {
    current?.life.abort();
    const life = new AbortController();
    const make = place.with ? comparePage : place.run ? runPage : sweepPage;
    const root = fill(document.getElementById("page"), header());
    report();
    current = { key, life, page: make(root, place, life.signal) };
  }
  const page = await current.page;
  await page?.move(place);
}

addEventListener("unhandledrejection", (event) => report(event.reason));
addEventListener("hashchange", () => route().catch(report));
route().catch(report);
