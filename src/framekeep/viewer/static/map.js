// The level as seen up to a turn, stitched from its scrolled frames.

import { linked } from "./address.js";
import { el, enlarge, fill } from "./dom.js";
import { levelMap } from "./source.js";

export class LevelMap {
  node = el("figure.map", { hidden: true });
  #wanted = null;
  #asking = Promise.resolve();

  constructor(runName) {
    this.name = runName;
  }

  /** With no turn it is hidden. The map before stays until the next has come. */
  async show(number) {
    if (number === this.#wanted) return;
    this.#wanted = number;
    this.node.hidden = number === null;
    if (number === null) return void fill(this.node);
    await this.#asking;
    if (number !== this.#wanted) return;
    const asked = levelMap(this.name, number);
    this.#asking = asked.catch(() => (this.#wanted = undefined));
    const { label, image: src } = await asked;
    const image = src && el("img", { src, alt: "The level's map", onclick: () => enlarge(image) });
    fill(this.node, image, el("figcaption", linked(label, this.name)));
  }
}
