// Many runs, followed as they go: as the experiment's tables, or as a tile each.

import { el, fill } from "./dom.js";
import { Experiment } from "./experiment.js";
import { count, fact, header, stateOf, sum } from "./facts.js";
import { get, keepFresh } from "./source.js";
import { Tiles } from "./tiles.js";

/** One field for both views, so that its text outlasts a visit to a run. */
const filter = el("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter runs" });

export function sweepPage(root, place, signal, experiment) {
  if (signal.aborted) return null;
  const tiled = "all" in place;
  const view = tiled ? new Tiles() : new Experiment();
  const totals = el("dl.facts");
  const nothing = el("p.empty.nothing");

  function draw() {
    const wanted = filter.value.toLowerCase().split(" ").filter(Boolean);
    const { runs } = experiment;
    const matching = runs.filter((run) => wanted.every((word) => textOf(run).includes(word)));
    view.show(experiment, matching);
    fill(totals, totalsOf(runs));
    nothing.hidden = matching.length > 0;
    nothing.textContent = runs.length
      ? `No run matches "${filter.value.trim()}".`
      : "No run here yet. Each appears as it starts.";
  }

  const tab = (name, href, current) => el("a", { href, ariaCurrent: current ? "page" : null }, name);
  const tabs = el("nav.tabs", tab("Experiment", "#experiment", !tiled), tab("Tiles", "#all", tiled));
  document.title = `${tiled ? "Runs" : "Experiment"} · Framekeep`;
  root.className = "sweep";
  filter.oninput = draw;
  draw();
  fill(root, header(el(".title", tabs), totals, el(".tools", filter)), view.node, nothing);
  keepFresh(signal, 1000, async () => {
    experiment = await get("experiment");
    if (!signal.aborted) draw();
  });
  return null;
}

function textOf(run) {
  const texts = [run.name, run.env, run.player, run.arm, run.marks, stateOf(run).text];
  return texts.flat().join(" ").toLowerCase();
}

function totalsOf(runs) {
  const states = runs.map(stateOf);
  return [
    fact("Runs", count(runs.length)),
    fact("Running", count(states.filter(({ phase }) => phase === "running").length)),
    fact("Won", count(states.filter(({ text }) => text === "won").length)),
    fact("Actions", count(sum(runs.map((run) => run.last_turn ?? 0)))),
  ];
}
