// Two runs of one game side by side, at the same action of the same level.

import { href, whole, writePlace } from "./address.js";
import { Cursor } from "./cursor.js";
import { clamp, el, fill, iconButton, onKeys } from "./dom.js";
import { facts, header, levelSpans, runChips, stateChip } from "./facts.js";
import { Log } from "./log.js";
import { get, keepFresh } from "./source.js";
import { Stage, TOGGLE_KEYS } from "./stage.js";

export async function comparePage(root, place, signal) {
  const runs = await Promise.all([place.run, place.with].map((name) => get("run", name)));
  if (runs[0].env !== runs[1].env) throw new Error("Only runs of one game can be compared.");
  return signal.aborted ? null : new ComparePage(root, runs, signal);
}

class ComparePage {
  #level = 0;
  #step = 0;
  #tabs = el(".level-tabs");
  #counter = el("span.counter");
  #slider = el("input", { type: "range", min: 0, ariaLabel: "Action within the level" });

  constructor(root, runs, signal) {
    this.sides = runs.map((run) => new Side(run));
    this.#slider.oninput = () => this.#go(this.#level, this.#slider.valueAsNumber);
    const keys = {
      ArrowLeft: () => this.#stepBy(-1),
      ArrowRight: () => this.#stepBy(1),
      ArrowUp: () => this.#go(this.#level - 1, 0),
      ArrowDown: () => this.#go(this.#level + 1, 0),
    };
    for (const [key, name] of Object.entries(TOGGLE_KEYS)) {
      keys[key] = () => this.sides.forEach((side) => side.stage.toggle(name));
    }
    const steps = el(
      ".group",
      iconButton("back", "Previous action (←)", keys.ArrowLeft),
      iconButton("forward", "Next action (→)", keys.ArrowRight),
    );
    document.title = `${runs[0].name} and ${runs[1].name} · Framekeep`;
    root.className = "compare";
    fill(
      root,
      header(el(".title", el("h1", "Two runs"), el("span.chip", "aligned by level"))),
      el("main", this.sides.map((side) => side.node)),
      el("footer.transport", this.#tabs, el(".bar", steps, this.#slider, this.#counter)),
    );
    onKeys(signal, ({ key }) => {
      keys[key]?.();
      return key in keys;
    });
    keepFresh(signal, 2000, async () => {
      const grown = await Promise.all(this.sides.map((side) => side.refresh()));
      if (grown.includes(true) && !signal.aborted) await this.#go(this.#level, this.#step);
    });
  }

  move({ level, step }) {
    return this.#go((whole(level) ?? 1) - 1, whole(step) ?? 0);
  }

  /** For each level, the actions of the run that spent more on it. */
  get #lengths() {
    const levels = Math.max(...this.sides.map((side) => side.spans.length));
    const longer = (level) => Math.max(...this.sides.map((side) => side.actions(level) ?? 0));
    return Array.from({ length: levels }, (_, level) => longer(level));
  }

  #stepBy(by) {
    const [level, step, lengths] = [this.#level, this.#step + by, this.#lengths];
    if (step > lengths[level] && level + 1 < lengths.length) return this.#go(level + 1, 0);
    return step < 0 && level > 0 ? this.#go(level - 1, Infinity) : this.#go(level, step);
  }

  #go(level, step) {
    const lengths = this.#lengths;
    this.#level = level = clamp(level, 0, lengths.length - 1);
    this.#step = step = clamp(step, 0, lengths[level]);
    Object.assign(this.#slider, { max: lengths[level], value: step });
    fill(this.#counter, "action ", el("b", step), ` / ${lengths[level]}`);
    fill(this.#tabs, lengths.map((_, index) => this.#tab(index)));
    const [first, second] = this.sides.map((side) => side.run.name);
    writePlace({ run: first, with: second, level: level + 1, step });
    return Promise.all(this.sides.map((side) => side.go(level, step)));
  }

  #tab(level) {
    return el(
      "button",
      { ariaPressed: String(level === this.#level), onclick: () => this.#go(level, 0) },
      el("b", this.sides[0].run.levels ? `Level ${level + 1}` : "Whole run"),
      el("small", this.sides.map((side) => side.tally(level)).join(" vs ")),
    );
  }
}

class Side {
  #heading = el("header");
  #standing = el("p.standing");

  constructor(run) {
    this.run = run;
    this.stage = new Stage(run);
    const log = new Log(run.name);
    this.cursor = new Cursor(run, (turn, frame, image) => {
      this.stage.show(turn, frame, image);
      log.show(turn);
    });
    this.node = el(".pane", this.#heading, this.#standing, this.stage.node, log.node);
    this.#draw();
  }

  actions(level) {
    const span = this.spans[level];
    return span && span.end - span.start;
  }

  /** The actions of a level, with "+" if they did not complete it. */
  tally(level) {
    const span = this.spans[level];
    return span ? `${this.actions(level)}${span.done === false ? "+" : ""}` : "–";
  }

  /** A level's last action ends on the next level, so its frame before the last is shown. */
  async go(level, step) {
    const span = this.spans[level];
    this.node.classList.toggle("absent", !span);
    if (!span) {
      this.#standing.textContent = "Did not reach this level";
      return;
    }
    const actions = this.actions(level);
    const outcome = `${span.done ? "Completed" : "Stands"} at action ${actions}`;
    this.#standing.textContent = step < actions ? `Action ${step} of ${actions}` : outcome;
    const won = span.done && step >= actions && span.number < this.run.levels;
    await this.cursor.go(Math.min(span.start + step, span.end), won ? -2 : -1);
  }

  async refresh() {
    const fresh = await get("run", this.run.name);
    if (fresh.revision === this.run.revision) return false;
    Object.assign(this.run, fresh);
    this.#draw();
    return true;
  }

  #draw() {
    const { run } = this;
    this.spans = levelSpans(run);
    const name = el("h2", el("a", { href: href({ run: run.name }) }, run.name));
    fill(this.#heading, el(".title", name, el(".chips", stateChip(run), runChips(run))), facts(run));
  }
}
