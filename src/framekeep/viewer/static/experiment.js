// The experiment: its progress and spending, the report's row for each arm, and games by arms.

import { href } from "./address.js";
import { arrange, el, fill, percent } from "./dom.js";
import { count, failureOf, figure, gameName, plural, stateOf } from "./facts.js";

/** Each phase of a run, with the sign that tells it apart without colour. */
const PHASES = { finished: "✓", running: "●", stopped: "‖", failed: "✕", "not begun": "○" };
/** With more repeats than this, a run is shown by its score alone. */
const MAX_IN_FULL = 2;

export class Experiment {
  #standing = new Part("section.standing-cards");
  #arms = new Part("section.card.arms");
  #heading = new Part("tr");
  #body = el("tbody");
  #rows = new Map();
  #leftOut = new Part("section.card.left-out");
  #games = el(
    "section.card.games",
    el("h2", "Games"),
    el(".scroller", el("table", el("thead", this.#heading.node), this.#body)),
  );
  node = el("main.experiment", this.#standing.node, this.#arms.node, this.#games, this.#leftOut.node);

  /** Only the grid of games is limited to the `matching` runs. */
  show({ runs, table, arms, notes, caveats, spending, problems }, matching) {
    const phases = runs.filter((run) => run.arm).map((run) => stateOf(run).phase);
    this.#standing.show([phases, spending], () => [progress(phases), spent(spending)]);
    this.#arms.show([table, notes, caveats], () => armsTable(table, notes, caveats));
    this.#standing.node.hidden = this.#arms.node.hidden = !arms.length;
    this.#showGames(arms, matching.filter((run) => run.arm));
    const others = matching.filter((run) => !run.arm);
    this.#leftOut.show([others, problems], () => leftOut(others, problems));
    this.#leftOut.node.hidden = !others.length && !problems.length;
  }

  #showGames(allArms, runs) {
    const arms = allArms.filter((arm) => runs.some((run) => run.arm === arm.name));
    const names = arms.map((arm) => arm.name);
    this.#heading.show(names, () => ["Game", ...names].map((name) => el("th", { scope: "col" }, name)));
    const rows = [...Map.groupBy(runs, (run) => run.env)].map(([env, ofGame]) => {
      if (!this.#rows.has(env)) this.#rows.set(env, new Part("tr"));
      const cells = arms.map((arm) => [arm.means[env], ofGame.filter((run) => run.arm === arm.name)]);
      const row = this.#rows.get(env);
      row.show([cells, ofGame.map(stateOf)], () => [gameTitle(env), cells.map((each) => cell(...each))]);
      return row.node;
    });
    arrange(this.#body, rows);
    this.#games.hidden = !rows.length;
  }
}

/** An element that is drawn again only when its data changes, and so keeps focus and selection. */
class Part {
  #data = null;

  constructor(selector) {
    this.node = el(selector);
  }

  show(data, draw) {
    const text = JSON.stringify(data);
    if (text !== this.#data) fill(this.node, draw());
    this.#data = text;
  }
}

const classOf = (phase) => phase.replace(" ", "-");

function progress(phases) {
  const counts = Object.keys(PHASES).map((phase) => [phase, phases.filter((p) => p === phase).length]);
  const { finished, running } = Object.fromEntries(counts);
  const present = counts.filter(([, number]) => number);
  const idle = finished < phases.length && !running;
  const share = ([phase, number]) =>
    el(`i.${classOf(phase)}`, { style: { width: percent(number, phases.length) } });
  const key = ([phase, number]) =>
    el("span", el(`b.${classOf(phase)}`, PHASES[phase]), ` ${count(number)} ${phase}`);
  return el(
    ".card.progress",
    el("h2", "Progress", idle && el("span.chip.warn", "incomplete, and nothing is running")),
    el("p.headline", `${count(finished)} of ${plural(phases.length, "run")} finished`),
    el(".gauge", present.map(share)),
    el("p.key", present.map(key)),
  );
}

function spent(spending) {
  const budget = ({ text, runs, spent, limit }) => {
    const width = percent(Math.min(spent, limit), limit);
    return [
      el("p.headline", text, spending.length > 1 && el("small", ` for ${plural(runs, "run")}`)),
      limit && el(".gauge", el(spent < limit ? "i.running" : "i.failed", { style: { width } })),
      limit && spent >= limit && el("p.key", "The limit is reached. Raise max_total_cost to go on."),
    ];
  };
  return el(".card.spending", el("h2", "Spending"), spending.map(budget));
}

function armsTable({ header, rows, figures }, notes, caveats) {
  const kind = (index) => (figures.includes(header[index]) ? ".figure" : "");
  const heading = (name, index) => el(`th${kind(index)}`, { scope: "col" }, name);
  // A narrow page has no row of headings, and shows each cell under its own.
  const datum = (text, index) => {
    const name = header[index];
    return el(`td${kind(index)}`, el("small", name), name === "Score" ? el("b", text) : text);
  };
  const row = ([name, ...rest]) =>
    el("tr", el("th", { scope: "row" }, name), rest.map((text, index) => datum(text, index + 1)));
  const head = el("thead", el("tr", header.map(heading)));
  return [
    el("h2", "Arms"),
    el(".scroller", el("table", head, el("tbody", rows.map(row)))),
    caveats.map((caveat) => el("p.caveat", caveat)),
    el("p.empty", notes.join(" ")),
  ];
}

function gameTitle(env) {
  const breakable = gameName(env).split(/(?<=:)/).map((text) => [text, el("wbr")]);
  return el("th", { scope: "row", title: env }, breakable);
}

function cell(mean, runs) {
  const averaged = runs.length > 1 && Number.isFinite(mean);
  const inFull = runs.length <= MAX_IN_FULL;
  const average = averaged && el("span.mean", el("small", "mean "), figure(mean));
  return el("td", el(".repeats", average, runs.map((run) => pill(run, inFull))));
}

function pill(run, inFull) {
  const { text, phase } = stateOf(run);
  const levels = run.levels > 0 && `${run.levels_completed}/${run.levels}`;
  const score = run.counts_as ?? run.score;
  const about = [run.name, text, levels && `${levels} levels`, failureOf(run)];
  return el(
    `${run.id ? "a" : "span"}.pill.${classOf(phase)}`,
    { title: about.filter(Boolean).join(" · "), ...(run.id && { href: href({ run: run.name }) }) },
    el("b", PHASES[phase], score !== null && phase !== "not begun" && ` ${figure(score)}`),
    inFull && el("small", [levels, text].filter(Boolean).join(" ")),
  );
}

function leftOut(runs, problems) {
  const line = (run) =>
    run.error
      ? el("p.error", `${run.name}: ${run.error}`)
      : el("p.empty", el("a.address", { href: href({ run: run.name }) }, run.name), " is a copy.");
  return [el("h2", "Not counted"), problems.map((text) => el("p.error", text)), runs.map(line)];
}
