// One frame, sharp at any zoom, with the action's points, what changed and moved, and the map.

import { clamp, el, fill, percent } from "./dom.js";
import { words } from "./facts.js";
import { LevelMap } from "./map.js";
import { Moves } from "./moves.js";
import { frameImage } from "./source.js";

const MAX_ZOOM = 16;
const VEIL = [62, 70, 98, 205];

/** The key of each thing that can be turned on. */
export const TOGGLE_KEYS = { c: "changes", a: "arrows", m: "map" };

export class Stage {
  /** Called with the picture's pixel that was clicked. */
  onPoint = null;
  #canvas = el("canvas.frame", { role: "img" });
  #veil = el("canvas.veil", { hidden: true });
  #points = el(".points");
  #picture = el(".picture", this.#canvas, this.#veil, this.#points);
  #viewport = el(".viewport", this.#picture);
  #caption = el(".caption");
  #readout = el("output.readout");
  #changed = el("span.changed");
  #toggles = {
    changes: toggleButton("Changes", "Since the turn before (C)"),
    arrows: toggleButton("Arrows", "The moves of the turn's change report (A)"),
    map: toggleButton("Map", "The level as seen so far (M)"),
  };
  #zoom = 1;
  #pointer = null;
  #shown = null;

  constructor(run) {
    this.run = run;
    const zoomBy = (label, sign, factor) =>
      el("button.icon", { ariaLabel: label, title: label, onclick: () => this.zoom(factor) }, sign);
    this.moves = new Moves(run.name);
    this.map = new LevelMap(run.name);
    this.#picture.append(this.moves.node);
    for (const [name, button] of Object.entries(this.#toggles)) {
      button.onclick = () => this.toggle(name);
    }
    this.#toggles.arrows.ariaPressed = String(run.has_reports);
    this.#picture.onpointermove = this.#picture.onpointerdown = (event) => this.#point(event);
    this.#picture.onpointerleave = (event) => event.pointerType === "mouse" && this.#point(null);
    this.#picture.onclick = (event) => this.onPoint?.(this.#locate(event, this.#shown.size));
    const zooms = el(".group", zoomBy("Zoom out", "−", 1 / 2), zoomBy("Zoom in", "+", 2));
    this.node = el(
      "section.stage",
      el(".bar", this.#caption, el(".toggles", Object.values(this.#toggles)), zooms),
      el(".views", this.#viewport, this.map.node),
      el(".bar.under", this.#readout, this.moves.caption, this.#changed),
    );
  }

  show(turn, frame, image) {
    const { naturalWidth: width, naturalHeight: height } = image;
    const address = `t${turn.number} f${frame}`;
    this.#shown = { turn, frame, size: turn.sizes[`${width}x${height}`] };
    Object.assign(this.#canvas, { width, height, ariaLabel: `Frame ${address}` });
    contextOf(this.#canvas).drawImage(image, 0, 0);
    this.#picture.style.setProperty("--ratio", width / height);
    const mark = ([x, y]) =>
      el("i", { style: { left: percent(x + 0.5, width), top: percent(y + 0.5, height) } });
    fill(this.#points, turn.points.map(mark));
    const tone = { WIN: "good", GAME_OVER: "bad" }[turn.state] ?? "plain";
    fill(
      this.#caption,
      el("b.where", address),
      el("code", { title: turn.label }, turn.label || "opening screen"),
      turn.state !== "PLAYING" && el(`span.chip.${tone}`, words(turn.state)),
      turn.role && el("span.chip", `next: ${turn.role}`),
    );
    this.#point(this.#pointer);
    this.#drawExtras();
  }

  zoom(factor) {
    const view = this.#viewport;
    const across = (view.scrollLeft + view.clientWidth / 2) / view.scrollWidth;
    const down = (view.scrollTop + view.clientHeight / 2) / view.scrollHeight;
    this.#zoom = clamp(this.#zoom * factor, 1, MAX_ZOOM);
    this.#picture.style.setProperty("--zoom", this.#zoom);
    view.scrollLeft = across * view.scrollWidth - view.clientWidth / 2;
    view.scrollTop = down * view.scrollHeight - view.clientHeight / 2;
  }

  /** Turn "changes", "arrows" or "map" on or off. */
  toggle(name) {
    const button = this.#toggles[name];
    button.ariaPressed = String(button.ariaPressed !== "true");
    if (this.#shown) this.#drawExtras();
  }

  #isOn(name) {
    return this.#toggles[name].ariaPressed === "true" && !this.#toggles[name].hidden;
  }

  #drawExtras() {
    const { turn, frame } = this.#shown;
    this.#toggles.arrows.hidden = this.#toggles.map.hidden = Boolean(this.run.concealed);
    const arrows = this.#isOn("arrows") && frame === turn.frames - 1;
    this.moves.show(arrows ? turn.number : null, this.#canvas.width, this.#canvas.height);
    this.map.show(this.#isOn("map") ? turn.number : null);
    this.#markChanges();
  }

  /** Veil every pixel that is as it was at the end of the turn before. */
  async #markChanges() {
    const shown = this.#shown;
    const wanted = () => this.#isOn("changes") && shown.turn.number > 0;
    const number = shown.turn.number;
    const before = wanted() && (await frameImage(this.run.name, number - 1, -1));
    if (shown !== this.#shown) return;
    const { width, height } = this.#canvas;
    this.#veil.hidden = !(wanted() && before.width === width && before.height === height);
    if (this.#veil.hidden) {
      this.#changed.textContent = wanted() ? "The frame changed size" : "";
      return;
    }
    const changed = drawVeil(this.#veil, this.#canvas, before);
    this.#changed.textContent = `${changed} of ${width}×${height} changed since t${number - 1}`;
  }

  #locate({ clientX, clientY }, [width, height]) {
    const box = this.#canvas.getBoundingClientRect();
    return {
      x: clamp(Math.floor(((clientX - box.left) / box.width) * width), 0, width - 1),
      y: clamp(Math.floor(((clientY - box.top) / box.height) * height), 0, height - 1),
    };
  }

  #point(pointer) {
    this.#pointer = pointer;
    if (!this.#shown) return;
    const { size } = this.#shown;
    if (!pointer) {
      fill(this.#readout, size.join("×"));
      return;
    }
    const { x, y } = this.#locate(pointer, size);
    const cell = this.#locate(pointer, [this.#canvas.width, this.#canvas.height]);
    const pixel = contextOf(this.#canvas).getImageData(cell.x, cell.y, 1, 1).data.slice(0, 3);
    const rgb = [...pixel].map((value) => value.toString(16).padStart(2, "0")).join("");
    const name = this.run.palette.find((colour) => colour.rgb.toLowerCase() === rgb)?.name;
    fill(
      this.#readout,
      el("b", `x ${x} y ${y}`),
      size[0] !== this.#canvas.width && el("span", `cell ${cell.x},${cell.y}`),
      el("i.swatch", { style: { background: `#${rgb}` } }),
      el("span", `${name ?? ""} #${rgb.toUpperCase()}`),
    );
  }
}

const toggleButton = (name, title) => el("button", { ariaPressed: "false", title }, name);
const contextOf = (canvas) => canvas.getContext("2d", { willReadFrequently: true });

/** Cover the pixels of `canvas` that equal those of `before`, and count the others. */
function drawVeil(veil, canvas, before) {
  const { width, height } = canvas;
  const context = contextOf(Object.assign(veil, { width, height }));
  context.drawImage(before, 0, 0);
  const cover = context.getImageData(0, 0, width, height);
  const then = new Uint32Array(cover.data.buffer);
  const now = new Uint32Array(contextOf(canvas).getImageData(0, 0, width, height).data.buffer);
  const [shade] = new Uint32Array(new Uint8Array(VEIL).buffer);
  let changed = 0;
  for (let index = 0; index < now.length; index++) {
    const same = now[index] === then[index];
    then[index] = same ? shade : 0;
    if (!same) changed++;
  }
  context.putImageData(cover, 0, 0);
  return changed;
}
