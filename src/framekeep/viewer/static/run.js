// One run: the frame, what was said, the notes, the timeline, and under `play` the controls.

import { href, whole, writePlace } from "./address.js";
import { Controls } from "./controls.js";
import { Cursor } from "./cursor.js";
import { arrange, el, fill, onKeys } from "./dom.js";
import { facts, header, isOpen, runChips, stateChip, stateOf, worthOf } from "./facts.js";
import { Log } from "./log.js";
import { Notes } from "./notes.js";
import { Search } from "./search.js";
import { get, keepFresh, offline } from "./source.js";
import { Stage, TOGGLE_KEYS } from "./stage.js";
import { Transport } from "./transport.js";

const OTHER_RUNS_MS = 3000;

export async function runPage(root, place, signal) {
  const run = await get("run", place.run);
  return signal.aborted ? null : new RunPage(root, run, signal);
}

class RunPage {
  #title = el(".title");
  #facts = el(".figures");
  #following = false;
  #notesShown = null;
  #worth = "";
  #comparisons = el("select", { ariaLabel: "Compare with", hidden: true });

  constructor(root, run, signal) {
    this.run = run;
    this.cursor = new Cursor(run, (...shown) => this.#show(...shown));
    this.stage = new Stage(run);
    this.log = new Log(run.name);
    this.notes = new Notes(run.name);
    this.search = new Search(run.name, signal);
    this.transport = new Transport(this.cursor, (on) => this.#follow(on));
    this.controls = run.concealed ? new Controls(run, () => this.#refresh()) : null;
    this.stage.onPoint = (point) => this.controls?.click(point);
    this.tools = el(".tools", this.#comparisons, this.search.node);
    this.#comparisons.onchange = ({ target }) => {
      location.hash = href({ run: run.name, with: target.value });
    };
    this.side = el(".side");
    this.root = root;
    this.signal = signal;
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
    keepFresh(signal, OTHER_RUNS_MS, () => this.#readOtherRuns());
    signal.addEventListener("abort", () => this.cursor.stop());
  }

  async move({ t, f, live, event, find }) {
    const turn = whole(t);
    this.#following = isOpen(this.run) && (Boolean(live) || turn === undefined);
    await this.cursor.go(this.#following ? Infinity : (turn ?? 0), live ? undefined : whole(f));
    // The notes decide how wide the log is, and so where an event lies in it.
    await this.#notesShown;
    if (whole(event) && this.cursor.turn) this.log.reveal(whole(event), find);
    this.extras ??= Promise.all([this.#readOtherRuns(), this.#readLooks()]);
  }

  #draw() {
    const { run } = this;
    const name = el("h1", { title: run.name }, run.name);
    const worth = run.failed && this.#worth && el("span.chip.bad", this.#worth);
    fill(this.#title, name, el(".chips", stateChip(run), worth, runChips(run)));
    fill(this.#facts, facts(run));
    this.transport.draw(run);
    // Until a person's game has ended there is no log: its change reports would explain the game.
    const panels = run.concealed ? [this.controls] : [this.log, run.has_notes && this.notes];
    const nodes = panels.filter(Boolean).map((panel) => panel.node);
    this.root.className = `run panels-${nodes.length}${run.concealed ? " playable" : ""}`;
    arrange(this.side, nodes);
  }

  #show(turn, frame, image) {
    this.stage.show(turn, frame, image);
    this.log.show(turn);
    this.log.showLooks(this.run.looks?.[turn.number]);
    this.#notesShown = this.notes.show(turn);
    // However a player comes back to the present turn, they can play on.
    if (this.run.playable && turn.number === this.run.last_turn) this.#following = true;
    this.#showPlace();
  }

  #showPlace() {
    const { turn, frame } = this.cursor;
    this.transport.show(this.#following);
    this.controls?.show(turn, this.#standing(turn));
    const live = this.#following && isOpen(this.run) && { live: 1 };
    writePlace({ run: this.run.name, t: turn.number, f: frame, ...live });
  }

  /** Why a person cannot act, if they cannot. */
  #standing(turn) {
    if (!this.run.playable) return "Play has stopped. Run the command again to go on from here.";
    const present = this.#following || turn.number === this.run.last_turn;
    return present ? "" : "This is an earlier view. Press Game to play on.";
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
    if (event.key in TOGGLE_KEYS) {
      this.stage.toggle(TOGGLE_KEYS[event.key]);
      return true;
    }
    const shortcut = {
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
    this.search.retry();
    const stamp = (each) => [each.revision, each.playable, each.concealed, stateOf(each).text].join();
    if (!cursor.turn || fresh.last_turn < run.last_turn || stamp(fresh) === this.stamp) return;
    this.stamp = stamp(fresh);
    const grown = fresh.last_turn > run.last_turn;
    Object.assign(run, { playable: false, concealed: false }, fresh);
    this.#draw();
    this.#showPlace();
    this.search.forget();
    if (grown && this.#following) cursor.animate(run.last_turn);
    else await cursor.reload();
    await this.#readLooks();
  }

  async #readLooks() {
    const { run, cursor } = this;
    if (run.concealed) return;
    const looks = await get("looks", run.name);
    if (JSON.stringify(looks) === JSON.stringify(run.looks ?? {})) return;
    run.looks = looks;
    this.transport.draw(run);
    this.log.showLooks(looks[cursor.turn?.number]);
  }

  #readOtherRuns() {
    return Promise.all([this.#offerComparisons(), this.#readWorth()]);
  }

  /** What a failed run counts as depends on the other repeats of its game. */
  async #readWorth() {
    const { run } = this;
    if (!run.failed || run.concealed || offline) return;
    const { runs } = await get("experiment");
    const worth = worthOf(runs.find((each) => each.name === run.name) ?? {}).toLowerCase();
    if (worth === this.#worth || this.signal.aborted) return;
    this.#worth = worth;
    this.#draw();
  }

  async #offerComparisons() {
    const { name, env } = this.run;
    const others = (await get("runs")).filter((run) => run.env === env && run.name !== name);
    const names = others.map((run) => run.name);
    // An open list would close if it were filled again.
    if (JSON.stringify(names) === this.offered) return;
    this.offered = JSON.stringify(names);
    const title = el("option", { value: "", hidden: true }, "Compare with…");
    fill(this.#comparisons, title, names.map((value) => el("option", { value }, value)));
    this.#comparisons.hidden = !names.length;
  }
}
