// A run's figures and state, in words.

import { el } from "./dom.js";
import { offline } from "./source.js";

const QUIET_SECONDS = 600;
const compactFormat = new Intl.NumberFormat("en", { notation: "compact" });
const figureFormat = new Intl.NumberFormat("en", {
  maximumFractionDigits: 2,
  maximumSignificantDigits: 3,
  roundingPriority: "morePrecision",
});

export const compact = (number) => compactFormat.format(number);
export const count = (number) => number.toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const words = (name) => name.toLowerCase().replaceAll("_", " ");
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const isOpen = (run) => !offline && !run.end_reason;

/** Two decimals, or three digits if that says more. */
export const figure = (number) => figureFormat.format(number);
/** An environment's name without the folders of its file. */
export const gameName = (env) => env.replace(/:.*[\\/]/, ":");

/** A killed run records no end. Its lock tells it from one that is being played, or else its silence. */
export function stateOf(run) {
  const state = (text, tone, phase) => ({ text, tone, phase });
  if (run.error) return state("unreadable", "bad", "failed");
  if (run.end_reason === "missing") return state("not begun", "plain", "not begun");
  if (run.end_reason === "win") return state("won", "good", "finished");
  if (run.failed) return state(words(run.end_reason), "bad", "failed");
  if (run.end_reason && run.unfinished) return state(words(run.end_reason), "warn", "stopped");
  if (run.end_reason) return state(words(run.end_reason), "plain", "finished");
  if (offline) return state("unfinished", "plain", "stopped");
  if (run.locked === false) return state("unfinished", "warn", "stopped");
  const quiet = !run.playable && Date.now() / 1000 - run.active_at > QUIET_SECONDS;
  if (quiet) return state("quiet", "warn", run.locked ? "running" : "stopped");
  return state("running", "live", "running");
}

/** What a run that failed or never began counts as in its arm's score. */
export function worthOf({ counts_as }) {
  if (counts_as == null) return "Not counted";
  return `Counts as ${counts_as ? figure(counts_as) : "zero"}`;
}

/** That, with the cause. */
export function failureOf(run) {
  return run.failed ? `${worthOf(run)}. ${run.end_message}`.trim() : (run.error ?? "");
}

export function pips({ level_actions, levels_completed }) {
  return el(".pips", level_actions.map((_, level) => el(level < levels_completed ? "i.done" : "i")));
}

export function stateChip(run) {
  const { text, tone } = stateOf(run);
  const title = run.active_at ? `Last active ${new Date(run.active_at * 1000).toLocaleString()}` : "";
  return el(`span.chip.state.${tone}`, { title }, text);
}

/** The game, the player, and the marks. A folder's name may say none of them. */
export function runChips({ env, player, marks }) {
  const names = [gameName(env), player].map((name) => el("span.chip", { title: name }, name));
  return [names, marks.map((mark) => el("span.chip.warn", mark))];
}

export function fact(name, value, title = "") {
  return el(".fact", { title }, el("dt", name), el("dd", value));
}

export function facts(run) {
  const outOf = (total) => el("small", ` / ${count(total)}`);
  const played = run.baselines.filter((_, level) => level === 0 || run.level_actions[level]);
  const against = `Against the baseline (${run.baseline_source}) of the levels played`;
  return el(
    "dl.facts",
    run.levels > 0 && fact("Levels", [run.levels_completed, outOf(run.levels)]),
    played.length
      ? fact("Actions", [count(run.last_turn), outOf(sum(played))], against)
      : fact("Actions", count(run.last_turn)),
    run.score !== null && fact(measureName(run), figure(run.score), run.measure),
    run.no_score && fact(measureName(run), "none", `No score: ${run.no_score}`),
    fact("Cost", run.tokens ? run.cost_text : "–", plural(run.tokens, "token")),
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
  return el("header.top", el("a.brand", { href: "#experiment" }, "Framekeep"), contents);
}
