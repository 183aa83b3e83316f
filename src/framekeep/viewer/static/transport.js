// The bar under a run: step, play, follow, the turn's frames, and the timeline.

import { el, fill, icon, iconButton } from "./dom.js";
import { count, isOpen } from "./facts.js";
import { Timeline } from "./timeline.js";

const SPEEDS = [0.25, 0.5, 1, 2, 4, 8];

export class Transport {
  #frames = el("input", { type: "range", min: 0, ariaLabel: "Frame" });
  #frameCount = el("span.counter");
  #turnCount = el("span.counter");
  #timeline = new Timeline((turn) => this.#byHand(() => this.cursor.go(turn)));

  /** `follow(on)` turns following on or off. Any move by hand turns it off. */
  constructor(cursor, follow) {
    Object.assign(this, { cursor, follow });
    this.moves = {
      Home: () => cursor.go(0),
      ArrowLeft: () => cursor.stepTurn(-1),
      " ": () => cursor.togglePlay(),
      ArrowRight: () => cursor.stepTurn(1),
      End: () => cursor.go(Infinity),
      ArrowUp: () => cursor.stepFrame(-1),
      ArrowDown: () => cursor.stepFrame(1),
    };
    const button = (name, label, key) => iconButton(name, label, () => this.press(key));
    this.playButton = button("play", "Play or pause (Space)", " ");
    this.playButton.classList.add("primary");
    this.liveButton = el("button.follow", { title: "Follow the latest turn (L)" });
    this.liveButton.onclick = () => follow(this.liveButton.ariaPressed !== "true");
    this.#frames.oninput = () =>
      this.#byHand(() => cursor.go(cursor.turn.number, this.#frames.valueAsNumber));
    const speed = el(
      "select",
      { ariaLabel: "Speed", onchange: () => (cursor.speed = Number(speed.value)) },
      SPEEDS.map((value) => el("option", { value, selected: value === 1 }, `${value}×`)),
    );
    const steps = el(
      ".group",
      button("first", "First turn (Home)", "Home"),
      button("back", "Previous turn (←)", "ArrowLeft"),
      this.playButton,
      button("forward", "Next turn (→)", "ArrowRight"),
      button("last", "Last turn (End)", "End"),
    );
    const title = "The turn's animation (↑ ↓)";
    const frames = el("label.frames", { title }, this.#frames, this.#frameCount);
    const bar = [steps, speed, this.liveButton, this.#turnCount, frames, this.#timeline.legend];
    this.node = el("footer.transport", this.#timeline.node, el(".bar", bar));
  }

  /** Whether the key is one of the transport's. */
  press(key) {
    if (key in this.moves) this.#byHand(this.moves[key]);
    return key in this.moves;
  }

  draw(run) {
    this.#timeline.draw(run);
    this.liveButton.hidden = !isOpen(run);
    this.liveButton.textContent = run.playable ? "Game" : "Live";
  }

  show(following) {
    const { run, turn, frame, playing } = this.cursor;
    this.liveButton.ariaPressed = String(following);
    if (!turn) return;
    this.#timeline.point(turn.number);
    Object.assign(this.#frames, { max: turn.frames - 1, value: frame, disabled: turn.frames < 2 });
    fill(this.#turnCount, el("b", `t${turn.number}`), ` / ${count(run.last_turn)}`);
    fill(this.#frameCount, el("b", `f${frame}`), ` / ${turn.frames - 1}`);
    if (playing !== this.wasPlaying) fill(this.playButton, icon(playing ? "pause" : "play"));
    this.wasPlaying = playing;
  }

  #byHand(move) {
    if (!this.cursor.turn) return;
    this.follow(false);
    move();
  }
}
