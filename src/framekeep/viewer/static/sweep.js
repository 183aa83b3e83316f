// All runs, a tile each.

import { href } from "./address.js";
import { el, fill } from "./dom.js";
import { count, fact, facts, header, runChips, stateChip, stateOf, sum } from "./facts.js";
import { get, keepFresh, url } from "./source.js";

export async function sweepPage(root, _place, signal) {
  const totals = el("dl.facts");
  const grid = el("main.tiles");
  const filter = el("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter runs" });
  let tiles = new Map();

  async function refresh() {
    const runs = await get("runs");
    const sameRuns = runs.length === tiles.size && runs.every((run) => tiles.has(run.name));
    tiles = new Map(runs.map((run) => [run.name, tiles.get(run.name) ?? new Tile(run.name)]));
    for (const run of runs) tiles.get(run.name).show(run);
    if (!runs.length) fill(grid, el("p.empty", "No run here yet. Each appears as it starts."));
    else if (!sameRuns) fill(grid, [...tiles.values()].map((tile) => tile.node));
    fill(totals, totalsOf(runs.filter((run) => !run.error)));
    applyFilter();
  }

  function applyFilter() {
    const wanted = filter.value.trim().toLowerCase();
    for (const { node } of tiles.values()) {
      node.hidden = !node.textContent.toLowerCase().includes(wanted);
    }
  }

  filter.oninput = applyFilter;
  await refresh();
  if (signal.aborted) return;
  document.title = "Runs · Framekeep";
  root.className = "sweep";
  fill(root, header(el(".title", el("h1", "Runs")), totals, el(".tools", filter)), grid);
  keepFresh(signal, 1000, refresh);
}

function totalsOf(runs) {
  const inState = (text) => count(runs.filter((run) => stateOf(run).text === text).length);
  const total = (field) => sum(runs.map((run) => run[field] ?? 0));
  const atLeast = runs.some((run) => run.tokens && run.cost === null) ? "≥ " : "";
  return [
    fact("Runs", count(runs.length)),
    fact("Running", inState("running")),
    fact("Won", inState("won")),
    fact("Actions", count(total("last_turn"))),
    fact("Cost", total("tokens") ? `${atLeast}$${total("cost").toFixed(2)}` : "–"),
  ];
}

class Tile {
  #image = el("img", { loading: "lazy", alt: "The current frame" });
  #about = el(".about");
  #shown = "";

  constructor(name) {
    this.node = el("a.tile", { href: href({ run: name }) }, el(".thumb", this.#image), this.#about);
  }

  show(run) {
    const shown = run.error ?? `${run.revision} ${stateOf(run).text}`;
    if (shown === this.#shown) return;
    this.#shown = shown;
    const name = el("h2", { title: run.name }, run.name);
    this.#image.hidden = Boolean(run.error);
    if (run.error) {
      fill(this.#about, name, el("p.error", run.error));
      return;
    }
    this.#image.src = url(`frame/${run.last_turn}/last`, run.name);
    const pips = run.level_actions.map((_, level) => el(level < run.levels_completed ? "i.done" : "i"));
    fill(
      this.#about,
      el(".row", name, stateChip(run)),
      el(".pips", pips),
      facts(run),
      el(".chips", runChips(run)),
    );
  }
}
