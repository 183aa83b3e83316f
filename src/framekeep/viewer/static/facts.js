// A run's figures and state, in words.

import { el } from "./dom.js";
import { offline } from "./source.js";

const QUIET_SECONDS = 600;
const compactFormat = new Intl.NumberFormat("en", { notation: "compact" });

export const compact = (number) => compactFormat.format(number);
export const count = (number) => number.toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const words = (name) => name.toLowerCase().replaceAll("_", " ");
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const isOpen = (run) => !offline && !run.end_reason;

/** A killed run records no end, so only its silence tells it from one that is being played. */
export function stateOf(run) {
  if (run.end_reason === "win") return { text: "won", tone: "good" };
  if (run.end_reason) return { text: words(run.end_reason), tone: run.failed ? "bad" : "plain" };
  if (offline) return { text: "unfinished", tone: "plain" };
  const quiet = !run.playable && Date.now() / 1000 - run.active_at > QUIET_SECONDS;
  return quiet ? { text: "quiet", tone: "warn" } : { text: "running", tone: "live" };
}

export function stateChip(run) {
  const { text, tone } = stateOf(run);
  const title = `Last active ${new Date(run.active_at * 1000).toLocaleString()}`;
  return el(`span.chip.state.${tone}`, { title }, text);
}

/** The game, the player, and the marks. A folder's name may say none of them. */
export function runChips({ env, player, marks }) {
  const names = [env, player].map((name) => el("span.chip", { title: name }, name));
  return [names, marks.map((mark) => el("span.chip.warn", mark))];
}

export function fact(name, value, title = "") {
  return el(".fact", { title }, el("dt", name), el("dd", value));
}

export function facts(run) {
  const outOf = (total) => el("small", ` / ${count(total)}`);
  const played = run.baselines.filter((_, level) => level === 0 || run.level_actions[level]);
  const against = `Against the baseline (${run.baseline_source}) of the levels played`;
  const cost = run.cost === null ? "unknown" : `$${run.cost.toFixed(2)}`;
  return el(
    "dl.facts",
    run.levels > 0 && fact("Levels", [run.levels_completed, outOf(run.levels)]),
    played.length
      ? fact("Actions", [count(run.last_turn), outOf(sum(played))], against)
      : fact("Actions", count(run.last_turn)),
    run.score !== null && fact(measureName(run), Number(run.score.toFixed(1)), run.measure),
    fact("Cost", run.tokens ? cost : "–", plural(run.tokens, "token")),
  );
}

function measureName(run) {
  if (run.measure === "rhae") return "RHAE";
  return run.baselines.length ? "Efficiency" : words(run.measure);
}

/** Each level that was reached: its number, its first and last turn, and its baseline. */
export function levelSpans(run) {
  if (!run.levels) return [{ number: null, start: 0, end: run.last_turn }];
  let end = 0;
  return run.level_actions.slice(0, run.levels_completed + 1).map((actions, index) => ({
    number: index + 1,
    start: end,
    end: (end += actions),
    baseline: run.baselines[index],
    done: index < run.levels_completed,
  }));
}

export function header(...contents) {
  return el("header.top", el("a.brand", { href: "#all" }, "Framekeep"), contents);
}
