// The place in a run that is shown, and the ways of moving it. The latest move always wins.

import { clamp, sleep } from "./dom.js";
import { frameImage, get } from "./source.js";

const FRAME_MS = 50;
const TURN_MS = 350;
const FRAMES_AHEAD = 3;

export class Cursor {
  turn = null;
  frame = 0;
  playing = false;
  speed = 1;
  #moves = 0;
  /** The turn that was asked for last, which may not have arrived. */
  #aim = 0;

  /** `onShow(turn, frame, image)` draws. */
  constructor(run, onShow) {
    this.run = run;
    this.onShow = onShow;
  }

  /** Show a frame of a turn. Negative frames count from its end. */
  async go(number, frame = -1) {
    await this.#show(this.#begin(false), number, frame);
  }

  stepTurn(by) {
    return this.go(this.#aim + by);
  }

  stepFrame(by) {
    const { number, frames } = this.turn;
    const frame = this.frame + by;
    if (frame >= frames && number < this.run.last_turn) return this.go(number + 1, 0);
    return frame < 0 && number > 0 ? this.go(number - 1) : this.go(number, Math.max(frame, 0));
  }

  /** Show a turn with its animation. */
  async animate(number) {
    const move = this.#begin(false);
    if (await this.#show(move, number, 0)) await this.#finishTurn(move);
  }

  async togglePlay() {
    if (this.playing) return this.go(this.turn.number, this.frame);
    const move = this.#begin(true);
    const atEnd = this.turn.number === this.run.last_turn && this.frame === this.turn.frames - 1;
    let going = await this.#show(move, atEnd ? 0 : this.turn.number, atEnd ? 0 : this.frame);
    while (going && (await this.#finishTurn(move))) {
      if (this.turn.number === this.run.last_turn) return this.go(this.turn.number);
      await sleep(TURN_MS / this.speed);
      going = await this.#show(move, this.turn.number + 1, 0);
    }
  }

  /** Read the turn again, since more may have been said in it. */
  async reload() {
    const { number } = this.turn;
    const turn = await get(`turn/${number}`, this.run.name);
    if (this.#aim !== number || JSON.stringify(turn) === JSON.stringify(this.turn)) return;
    this.turn = turn;
    await this.#show(this.#moves, number, this.frame);
  }

  stop() {
    this.#begin(false);
  }

  #begin(playing) {
    this.playing = playing;
    return ++this.#moves;
  }

  async #finishTurn(move) {
    const { number, frames } = this.turn;
    for (let frame = this.frame + 1; frame < frames; frame++) {
      const ahead = Math.min(frame + FRAMES_AHEAD, frames);
      for (let next = frame; next < ahead; next++) frameImage(this.run.name, number, next);
      await sleep(FRAME_MS / this.speed);
      if (!(await this.#show(move, number, frame))) return false;
    }
    return true;
  }

  /** A move that fails leaves the cursor where it was. */
  #read(move, number) {
    return get(`turn/${number}`, this.run.name).catch((error) => {
      if (move === this.#moves) [this.#aim, this.playing] = [this.turn?.number ?? 0, false];
      throw error;
    });
  }

  /** False if a later move has taken over. */
  async #show(move, number, frame) {
    if (move !== this.#moves) return false;
    const { name, last_turn } = this.run;
    this.#aim = number = clamp(number, 0, last_turn);
    // Asked for early, to load beside the turn. It may prove to be out of range.
    if (frame >= -1) frameImage(name, number, frame).catch(() => {});
    const turn = this.turn?.number === number ? this.turn : await this.#read(move, number);
    const index = clamp(frame < 0 ? turn.frames + frame : frame, 0, turn.frames - 1);
    const image = await frameImage(name, number, frame === -1 ? frame : index);
    if (move !== this.#moves) return false;
    if (this.turn?.number !== number) this.turn = turn;
    this.frame = index;
    this.onShow(this.turn, index, image);
    return true;
  }
}
