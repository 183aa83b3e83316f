// A tile for each run, with its current frame.

import { href } from "./address.js";
import { arrange, el, fill } from "./dom.js";
import { facts, failureOf, gameName, pips, stateChip, stateOf } from "./facts.js";
import { url } from "./source.js";

export class Tiles {
  node = el("main.tiles");
  #tiles = new Map();

  show(_experiment, runs) {
    for (const run of runs) {
      if (!this.#tiles.has(run.name)) this.#tiles.set(run.name, new Tile());
      this.#tiles.get(run.name).show(run);
    }
    arrange(this.node, runs.map((run) => this.#tiles.get(run.name).node));
  }
}

class Tile {
  #image = el("img", { loading: "lazy", alt: "The current frame" });
  #about = el(".about");
  #shown = "";
  node = el("a.tile", el(".thumb", this.#image), this.#about);

  show(run) {
    const shown = JSON.stringify([run, stateOf(run)]);
    if (shown === this.#shown) return;
    this.#shown = shown;
    this.#image.hidden = !run.id;
    if (run.id) {
      this.node.href = href({ run: run.name });
      this.#image.src = url(`frame/${run.last_turn}/last`, run.name);
    } else this.node.removeAttribute("href");
    const failure = failureOf(run);
    fill(
      this.#about,
      el(".row", el("h2", run.env ? gameName(run.env) : run.name), stateChip(run)),
      run.env && el("p.whose", el("b", run.arm ?? run.player), el("small", run.name)),
      run.id && [pips(run), facts(run)],
      failure && el(stateOf(run).tone === "bad" ? "p.error" : "p.empty", failure),
      run.marks?.length > 0 && el(".chips", run.marks.map((mark) => el("span.chip.warn", mark))),
    );
  }
}
