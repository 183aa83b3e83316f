// The moves of a turn's change report, as arrows over its frame.

import { el, fill, sleep, svg } from "./dom.js";
import { plural } from "./facts.js";
import { get, offline } from "./source.js";

/** The server follows a level from its start, so it is asked only where the reader stays. */
const REST_MS = 80;

export class Moves {
  node = svg("svg", { class: "moves", "aria-hidden": "true", preserveAspectRatio: "none" });
  caption = el("span.moved");
  #wanted = null;
  #asking = Promise.resolve();

  constructor(runName) {
    this.name = runName;
  }

  /** Draw a turn's moves on a frame of this size. With no turn, draw none. */
  async show(number, width, height) {
    if (number === this.#wanted) return;
    this.#wanted = number;
    fill(this.node);
    fill(this.caption);
    if (!number) return;
    if (!offline) await sleep(REST_MS).then(() => this.#asking);
    if (number !== this.#wanted) return;
    const asked = get(`moves/${number}`, this.name);
    this.#asking = asked.catch(() => (this.#wanted = undefined));
    const { moves, scroll } = await asked;
    if (number !== this.#wanted) return;
    this.node.setAttribute("viewBox", `0 0 ${width} ${height}`);
    const head = Math.max(width, height) / 50;
    // Each line is drawn twice, dark under light, to show on any ground.
    const drawn = (d) => ["edge", "line"].map((layer) => svg("path", { class: layer, d }));
    fill(this.node, moves.map((move) => svg("g", { class: "move" }, drawn(pathOf(move, head)))));
    const said = [moves.length && plural(moves.length, "move"), scroll && `scrolled by ${scroll}`];
    fill(this.caption, said.filter(Boolean).join(", "));
  }
}

const centreOf = ([x, y, width, height]) => [x + width / 2, y + height / 2];

/** An arrow from centre to centre, and an arc around whatever turned. */
function pathOf({ source, target, turned }, head) {
  const [from, to] = [centreOf(source), centreOf(target)];
  const [dx, dy] = [to[0] - from[0], to[1] - from[1]];
  const line = dx || dy ? `M${from}L${to}${arrowhead(to, Math.atan2(dy, dx), head)}` : "";
  if (!turned) return line;
  const radius = Math.max(target[2] * 0.7, target[3] * 0.7, head);
  const [top, left] = [[to[0], to[1] - radius], [to[0] - radius, to[1]]];
  return `${line}M${top}A${radius} ${radius} 0 1 1 ${left}`;
}

function arrowhead([x, y], angle, length) {
  const barb = (by) => [x - length * Math.cos(angle + by), y - length * Math.sin(angle + by)];
  return `M${barb(0.55)}L${x},${y}L${barb(-0.55)}`;
}
