// What was said and called around a turn, with the text and pictures that the player got back.

import { href, linked, marked } from "./address.js";
import { el, enlarge, fill, percent } from "./dom.js";
import { compact, count, plural, words } from "./facts.js";
import { url } from "./source.js";

const LONG_TEXT = 1200;

const NOTICES = {
  start: ({ id, changed }) =>
    id > 1 && (Object.keys(changed).length ? "Resumed with changed settings" : "Resumed"),
  end: (event) => `Ended: ${words(event.reason)}${event.message && `. ${event.message}`}`,
  handoff: (event) => `Handoff to a fresh context (${words(event.cause)})`,
  trim: (event) => `${plural(event.exchanges, "old exchange")} dropped from the context`,
  rewind: () => "The last reply and its results were left out of the context: it was full",
  retry: (event) => `Retrying in ${event.wait.toFixed(1)} s (${words(event.fault)}): ${event.message}`,
  limit: () => "The provider showed a lower limit than the one set",
};

export class Log {
  node = el("section.log", { ariaLabel: "What was said" });
  #turn = null;
  #looks = el("p.looks", { hidden: true });
  /** The event that a link led to, and the text to mark in it. */
  #found = null;
  /** That text, while that event is being drawn. */
  #marking = "";

  constructor(runName) {
    this.name = runName;
  }

  show(turn) {
    if (turn === this.#turn) return;
    if (turn.number !== this.#turn?.number) [this.node.scrollTop, this.#found] = [0, null];
    this.#turn = turn;
    this.#draw();
  }

  /** Bring an event of the shown turn into view, unfolded, with `text` marked in it. */
  reveal(id, text = "") {
    this.#found = { id, text };
    this.#draw();
    const place = this.node.querySelector("mark") ?? this.node.querySelector(".found");
    place?.scrollIntoView({ block: "center" });
  }

  /** The later calls that looked at the shown turn's frames. */
  showLooks(looks = []) {
    const link = ({ turn: t, event, tool, frames }) => {
      const seen = this.#turn.frames > 1 ? frames.map((frame) => ` f${frame}`).join("") : "";
      const address = el("a.address", { href: href({ run: this.name, t, event }) }, `t${t}`);
      return el("span", address, el("small", ` ${tool}${seen}`));
    };
    fill(this.#looks, el("span", "Looked at again at"), looks.map(link)).hidden = !looks.length;
  }

  #draw() {
    const turn = this.#turn;
    const entries = (events) => events.map((event) => this.#entry(event)).filter(Boolean);
    const then = [turn.prompt && this.#prompt(turn.prompt), ...entries(turn.then)];
    if (turn.next) then.push(this.#next(turn.next));
    const call = turn.cause.at(-1);
    const steps = call ? call.turn - call.start : 0;
    const step = steps > 1 && el("small", `step ${turn.number - call.start} of ${steps}`);
    fill(
      this.node,
      turn.context && contextMeter(turn.context),
      this.#looks,
      call && [el("h2", `Leading to t${turn.number}`, step), entries(turn.cause)],
      !call && turn.text && el("article.entry", this.#text(turn.text)),
      then.some(Boolean) && [el("h2", `At t${turn.number}`), then],
    );
  }

  #entry(event) {
    const found = event.id === this.#found?.id;
    this.#marking = found ? this.#found.text : "";
    const node = this.#event(event);
    this.#marking = "";
    if (node && found) node.classList.add("found");
    return node;
  }

  #event(event) {
    if (event.kind === "reply") return this.#reply(event);
    if (event.kind === "call") return this.#call(event);
    if (event.kind === "message") return this.#message(event);
    const notice = NOTICES[event.kind]?.(event);
    return notice && el(`p.notice.${event.kind}`, notice);
  }

  #reply({ text, reasoning, stop, usage, repairs, explanation }) {
    if (!text && !reasoning && stop === "done" && !repairs.length) return null;
    const cost = usage.cost ? ` · $${usage.cost.toFixed(3)}` : "";
    const used = `${compact(usage.input_tokens)} in · ${compact(usage.output_tokens)} out${cost}`;
    return el(
      "article.entry.reply",
      el(
        "header",
        el("b", "Player"),
        stop !== "done" && el("span.chip.warn", stop),
        repairs.map(repairChip),
        usage.input_tokens > 0 && el("small", usage.estimated_requests ? `about ${used}` : used),
      ),
      explanation && el("p.caveat", explanation),
      reasoning && el(".reasoning", this.#text(reasoning)),
      text && this.#text(text),
    );
  }

  #call(event) {
    return el(
      event.ok ? "article.entry.call" : "article.entry.call.refused",
      el(
        "header",
        el("code", event.name),
        !event.ok && el("span.chip.bad", "refused"),
        event.repairs.map(repairChip),
      ),
      this.#arguments(event.arguments),
      el(".result", this.#parts(event)),
    );
  }

  #next(call) {
    const turns = call.turn > call.start + 1 ? `t${call.start + 1} to t${call.turn}` : `t${call.turn}`;
    return el(
      "article.entry.call.next",
      el("header", el("code", "play"), el("small", "leads to ", linked(turns, this.name))),
      this.#arguments(call.arguments),
    );
  }

  #message(event) {
    const dropped = "The pictures of the last results were not sent: the request was too large.";
    return el(
      "article.entry.message",
      el("header", el("b", "Framekeep"), el("small", words(event.purpose))),
      event.drop_pictures && el("p.notice", dropped),
      el(".result", this.#parts(event)),
    );
  }

  #prompt(text) {
    return el("details.entry.prompt", el("summary", "System prompt"), el("p.text", text));
  }

  #arguments(json) {
    const rows = fieldsOf(json).map(([name, value]) => {
      const text = typeof value === "string" ? value : JSON.stringify(value);
      return el("div", el("dt", name), el("dd", this.#text(text)));
    });
    return rows.length > 0 && el("dl.arguments", rows);
  }

  #parts({ id, parts }) {
    return parts.map((part, index) => {
      if (typeof part === "string") return this.#text(part);
      const { label, width, height } = part;
      const src = url(`picture/${id}/${index}`, this.name);
      const image = el("img", { loading: "lazy", src, width, height, alt: label });
      return el(
        width > 1.3 * height ? "figure.wide" : "figure",
        el("button", { title: "Enlarge", onclick: () => enlarge(image) }, image),
        el("figcaption", linked(label, this.name), el("small", ` ${width}×${height}`)),
      );
    });
  }

  /** Long text is folded, so that one essay does not hide the rest of the turn. */
  #text(text) {
    const node = el("p.text", marked(text, this.name, this.#marking));
    if (text.length <= LONG_TEXT || node.querySelector("mark")) return node;
    const unfold = () => fill(folded, node).classList.remove("folded");
    const more = el("button.quiet", { onclick: unfold }, `Show all ${count(text.length)} characters`);
    const folded = el(".folded", node, more);
    return folded;
  }
}

/** A call's arguments as pairs. The player may have written anything. */
function fieldsOf(json) {
  try {
    const value = JSON.parse(json.trim() || "{}");
    return value?.constructor === Object ? Object.entries(value) : [["arguments", json]];
  } catch {
    return [["not JSON", json]];
  }
}

function repairChip(repair) {
  const title = "It was not as its API has it, and was taken as it was plainly meant";
  return el("span.chip.warn", { title }, `repaired: ${words(repair)}`);
}

function contextMeter({ tokens, limit }) {
  return el(
    ".context",
    { title: "The latest request's size, against the context_tokens setting" },
    el("span", "Context"),
    el(".meter", el("i", { style: { width: percent(Math.min(tokens, limit), limit) } })),
    el("span", el("b", count(tokens)), ` / ${compact(limit)} tokens`),
  );
}
