// Searching all that was said in a run: replies, reasoning, calls (and so notes) and results.

import { href, patternOf } from "./address.js";
import { el, fill } from "./dom.js";
import { plural } from "./facts.js";
import { passages } from "./source.js";

const MAX_SHOWN = 200;
const [BEFORE, AFTER] = [40, 110];

export class Search {
  input = el("input", { type: "search", placeholder: "Search  /", ariaLabel: "Search the run" });
  #results = el(".hits", { hidden: true });
  node = el(".search", this.input, this.#results);
  #passages = null;
  #failed = false;

  constructor(runName, signal) {
    this.name = runName;
    this.input.oninput = this.input.onfocus = () => this.#find();
    this.input.onkeydown = ({ key }) => {
      if (key === "Enter") this.#results.querySelector("a")?.click();
      if (key === "Escape") this.#close();
    };
    this.#results.onclick = () => this.#close();
    const elsewhere = ({ target }) => this.node.contains(target) || this.#close();
    addEventListener("pointerdown", elsewhere, { signal });
  }

  /** The run has grown: the next search that is begun reads its text again. */
  forget() {
    if (this.#results.hidden) this.#passages = null;
    else this.outdated = true;
  }

  /** Make a search again that failed. */
  retry() {
    if (this.#failed && !this.#results.hidden) this.#find();
  }

  #close() {
    this.#results.hidden = true;
    this.input.blur();
    if (this.outdated) this.#passages = this.outdated = null;
  }

  async #find() {
    const query = this.input.value.trim();
    this.#results.hidden = !query;
    if (!query) return;
    this.#failed = false;
    const all = await (this.#passages ??= passages(this.name)).catch((error) => {
      [this.#passages, this.#failed] = [null, true];
      fill(this.#results, el("p.error", error.message));
    });
    if (!all || query !== this.input.value.trim()) return;
    const pattern = patternOf(query);
    const hits = all.filter(([, , text]) => text.search(pattern) >= 0);
    const cut = hits.length > MAX_SHOWN ? `, of which the first ${MAX_SHOWN}` : "";
    fill(
      this.#results,
      el("p.empty", plural(hits.length, "passage") + cut),
      hits.slice(0, MAX_SHOWN).map((hit) => this.#hit(hit, query)),
    );
  }

  #hit([t, source, text, event], find) {
    const { index, 0: match } = patternOf(find).exec(text);
    const end = index + match.length;
    const lead = (index > BEFORE ? "…" : "") + text.slice(Math.max(0, index - BEFORE), index);
    return el(
      "a",
      { href: href({ run: this.name, t, event, find }) },
      el("small", el("b", `t${t}`), ` ${source}`),
      el("span", lead, el("mark", match), text.slice(end, end + AFTER)),
    );
  }
}
