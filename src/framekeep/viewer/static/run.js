// One run: the frame, what was said, the notes, the timeline, and under `play` the controls.

import { href, whole, writePlace } from "./address.js";
import { Controls } from "./controls.js";
import { Cursor } from "./cursor.js";
import { el, fill, onKeys } from "./dom.js";
import { facts, header, isOpen, runChips, stateChip, stateOf } from "./facts.js";
import { Log } from "./log.js";
import { Notes } from "./notes.js";
import { Search } from "./search.js";
import { get, keepFresh } from "./source.js";
import { Stage } from "./stage.js";
import { Transport } from "./transport.js";

export async function runPage(root, place, signal) {
  const run = await get("run", place.run);
  return signal.aborted ? null : new RunPage(root, run, signal);
}

class RunPage {
  #title = el(".title");
  #facts = el(".figures");
  #following = false;

  constructor(root, run, signal) {
    this.run = run;
    this.cursor = new Cursor(run, (...shown) => this.#show(...shown));
    this.stage = new Stage(run);
    this.log = new Log(run.name);
    this.notes = new Notes(run.name);
    this.search = new Search(run.name, signal);
    this.transport = new Transport(this.cursor, (on) => this.#follow(on));
    this.controls = run.playable ? new Controls(run, () => this.#refresh()) : null;
    this.stage.onPoint = (point) => this.controls?.click(point);
    this.tools = el(".tools", this.search.node);
    this.side = el(".side");
    this.root = root;
    document.title = `${run.name} · Framekeep`;
    fill(
      root,
      header(this.#title, this.#facts, this.tools),
      el("main", this.stage.node, this.side),
      this.transport.node,
    );
    this.#draw();
    onKeys(signal, (event) => this.#press(event));
    keepFresh(signal, 500, () => this.#refresh());
    signal.addEventListener("abort", () => this.cursor.stop());
  }

  async move({ t, f, live }) {
    const turn = whole(t);
    this.#following = isOpen(this.run) && (Boolean(live) || turn === undefined);
    await this.cursor.go(this.#following ? Infinity : (turn ?? 0), live ? undefined : whole(f));
    this.comparisons ??= this.#offerComparisons();
  }

  #draw() {
    const { run } = this;
    const name = el("h1", { title: run.name }, run.name);
    fill(this.#title, name, el(".chips", stateChip(run), runChips(run)));
    fill(this.#facts, facts(run));
    this.transport.draw(run);
    // While a person plays there is no log: its change reports would explain the game to them.
    const panels = run.playable ? [this.controls] : [this.log, run.has_notes && this.notes];
    const nodes = panels.filter(Boolean).map((panel) => panel.node);
    this.root.className = `run panels-${nodes.length}${run.playable ? " playable" : ""}`;
    if (nodes.some((node) => !node.isConnected)) fill(this.side, nodes);
  }

  #show(turn, frame, image) {
    this.stage.show(turn, frame, image);
    this.log.show(turn);
    this.notes.show(turn);
    this.#showPlace();
  }

  #showPlace() {
    const { turn, frame } = this.cursor;
    this.transport.show(this.#following);
    this.controls?.show(turn, this.#following && Boolean(this.run.playable));
    const live = this.#following && isOpen(this.run) && { live: 1 };
    writePlace({ run: this.run.name, t: turn.number, f: frame, ...live });
  }

  #follow(on) {
    this.#following = on;
    if (on) this.cursor.go(Infinity);
    else this.#showPlace();
  }

  #press(event) {
    if (this.controls?.press(event)) return true;
    // A game key that is not bound must not take a player away from the game.
    if (this.run.playable && this.#following && event.key !== "l") return false;
    if (event.key === " " && event.target.matches(":is(button, summary):focus-visible")) return false;
    const shortcut = {
      c: () => this.stage.toggleChanges(),
      l: () => this.#follow(isOpen(this.run) && !this.#following),
      "+": () => this.stage.zoom(2),
      "-": () => this.stage.zoom(1 / 2),
      "/": () => this.search.input.focus(),
    }[event.key];
    shortcut?.();
    return Boolean(shortcut) || this.transport.press(event.key);
  }

  async #refresh() {
    const { run, cursor } = this;
    const fresh = await get("run", run.name);
    const stamp = (each) => `${each.revision} ${each.playable} ${stateOf(each).text}`;
    if (!cursor.turn || fresh.last_turn < run.last_turn || stamp(fresh) === this.stamp) return;
    this.stamp = stamp(fresh);
    const grown = fresh.last_turn > run.last_turn;
    Object.assign(run, { playable: false }, fresh);
    this.#draw();
    this.#showPlace();
    this.search.forget();
    if (grown && this.#following) cursor.animate(run.last_turn);
    else await cursor.reload();
  }

  async #offerComparisons() {
    const { name, env } = this.run;
    const others = (await get("runs")).filter((run) => run.env === env && run.name !== name);
    if (!others.length) return;
    const choose = ({ target }) => (location.hash = href({ run: name, with: target.value }));
    const options = others.map((run) => el("option", { value: run.name }, run.name));
    const title = el("option", { value: "", hidden: true }, "Compare with…");
    this.tools.prepend(el("select", { ariaLabel: "Compare with", onchange: choose }, title, options));
  }
}
