// The whole run on one line: its levels, its moments (such as deaths), and the turn shown.

import { el, fill, percent } from "./dom.js";
import { count, levelSpans, plural } from "./facts.js";

export class Timeline {
  #levels = el(".levels");
  #moments = el(".moments");
  #slider = el("input", { type: "range", min: 0, ariaLabel: "Turn" });
  legend = el(".legend");
  node = el(".timeline", this.#moments, this.#levels, this.#slider);

  constructor(onSeek) {
    this.onSeek = onSeek;
    this.#slider.oninput = () => onSeek(this.#slider.valueAsNumber);
  }

  draw(run) {
    const place = (turn) => percent(turn, run.last_turn);
    this.#slider.max = run.last_turn;
    const level = ({ number, start, end, baseline, done }) => {
      const actions = baseline ? `${end - start} / ${baseline}` : end - start;
      return el(
        done ? ".level.done" : ".level",
        { style: { left: place(start), width: run.last_turn ? place(end - start) : "100%" } },
        number && [el("b", `L${number}`), el("span", actions)],
      );
    };
    fill(this.#levels, levelSpans(run).map(level));
    const moments = { ...run.moments, revisit: Object.keys(run.looks ?? {}).map(Number) };
    const kinds = Object.entries(moments).filter(([, turns]) => turns.length);
    const moment = (kind, turn) =>
      el(`i.moment.${kind}`, {
        title: kind === "revisit" ? `t${turn} was looked at again` : `${kind} at t${turn}`,
        style: { left: place(turn) },
        onclick: () => this.onSeek(turn),
      });
    fill(this.#moments, kinds.map(([kind, turns]) => turns.map((turn) => moment(kind, turn))));
    fill(this.legend, kinds.map(([kind, turns]) => this.#jump(kind, turns)));
  }

  point(turn) {
    this.#slider.value = turn;
  }

  #jump(kind, turns) {
    const next = () => turns.find((turn) => turn > this.#slider.valueAsNumber) ?? turns[0];
    return el(
      "button.quiet",
      { title: "Go to the next", onclick: () => this.onSeek(next()) },
      el(`i.moment.${kind}`),
      kind === "revisit" ? `${count(turns.length)} looked at again` : plural(turns.length, kind),
    );
  }
}
