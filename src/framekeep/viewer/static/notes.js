// GUIDE.md and WORKING.md as they stood at a turn, with their latest change marked.

import { linked } from "./address.js";
import { el, fill } from "./dom.js";
import { get } from "./source.js";

const TAGS = { kept: "div", added: "ins", removed: "del" };

/** Removed lines show only at the turn that removed them. */
const linesOf = (note, turn) =>
  (note?.lines ?? []).filter(([mark]) => note.turn === turn.number || mark !== "removed");

export class Notes {
  node = el("section.notes", { ariaLabel: "Notes" });
  #versions = new Map();
  #turn = null;

  constructor(runName) {
    this.name = runName;
  }

  async show(turn) {
    if (turn === this.#turn) return;
    this.#turn = turn;
    const entries = Object.entries(turn.notes);
    const notes = await Promise.all(entries.map(([, version]) => this.#read(version)));
    if (turn !== this.#turn) return;
    this.node.classList.toggle("blank", !notes.some((note) => linesOf(note, turn).length));
    fill(this.node, entries.map(([title], index) => this.#note(title, notes[index], turn)));
  }

  async #read(version) {
    if (version && !this.#versions.has(version)) {
      this.#versions.set(version, await get(`note/${version}`, this.name));
    }
    return this.#versions.get(version);
  }

  #note(title, note, turn) {
    const fresh = note?.turn === turn.number;
    const lines = linesOf(note, turn);
    const when = fresh ? "changed in this turn" : note && linked(`since t${note.turn}`, this.name);
    return el(
      fresh ? "article.note.fresh" : "article.note",
      el("h2", title, when && el("small", when)),
      lines.length
        ? el(".lines", lines.map(([mark, text]) => el(TAGS[mark], linked(text, this.name))))
        : el("p.empty", "Empty"),
    );
  }
}
