// A person's controls, built from the actions that the environment declares.

import { el, fill } from "./dom.js";
import { play } from "./source.js";

const KEY_CAPS = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→", " ": "Space" };
const KINDS = { number: "a number", boolean: "true or false" };
const DIRECTION = /^(arrow)?(left|up|down|right)$/i;
const isRequired = (param) => param.default === null && !param.optional;
const isPoint = (param) => param.kind === "x" || param.kind === "y";

export class Controls {
  #status = el("p.status", { role: "status" });
  #fieldset = el("fieldset");
  #sent = Promise.resolve();
  #armed = null;

  /** `onPlayed` is awaited after each action. Actions are sent one by one, in order. */
  constructor(run, onPlayed) {
    this.onPlayed = onPlayed;
    this.forms = run.actions.map((action) => new ActionForm(action, (form) => this.#send(form)));
    for (const form of this.forms.filter((each) => each.points.length)) {
      form.node.addEventListener("focusin", () => this.#arm(form));
    }
    const ordered = this.forms.toSorted((a, b) => rankOf(a.action) - rankOf(b.action));
    fill(this.#fieldset, ordered.map((form) => form.node));
    const goal = el("p.text", run.objective);
    this.node = el("section.controls", el("h2", "Your move"), goal, this.#status, this.#fieldset);
    this.node.onkeydown = ({ key, target }) => {
      if (key === "Escape") target.blur();
    };
  }

  /** `obstacle` says why no action can be played, or is empty. */
  show(turn, obstacle) {
    const focused = this.forms.find((form) => form.node.contains(document.activeElement));
    this.#fieldset.disabled = Boolean(obstacle);
    for (const form of this.forms) form.node.hidden = !turn.available.includes(form.action.name);
    if (focused?.node.hidden) this.#offered()[0]?.node.querySelector("button").focus();
    const pointed = this.#offered().filter((form) => form.points.length);
    this.#arm(pointed.includes(this.#armed) ? this.#armed : pointed[0]);
    const notice = obstacle || turn.text;
    if (notice !== this.notice) this.#status.textContent = this.notice = notice;
  }

  /** Whether the key belongs to the game. A held key plays once. */
  press({ key, repeat }) {
    // Shift may be on its way to Shift+Tab.
    if (this.#fieldset.disabled || key === "Shift") return false;
    const form = this.forms.find((each) => each.takesKey(key));
    if (form && !repeat) form.node.requestSubmit();
    return Boolean(form);
  }

  click(point) {
    if (!this.#fieldset.disabled) this.#armed?.addPoint(point);
  }

  #offered() {
    return this.forms.filter((form) => !form.node.hidden);
  }

  #arm(armed) {
    this.#armed = armed;
    for (const form of this.forms) form.node.classList.toggle("armed", form === armed);
  }

  #send(form) {
    const mistake = form.mistake();
    if (mistake) {
      this.#status.textContent = `${mistake} Nothing was played.`;
      return;
    }
    const call = form.read();
    this.#sent = this.#sent
      .then(async () => {
        const result = await play(call);
        if (result.ok) form.clearText(call);
        await this.onPlayed();
        this.#status.textContent = result.ok ? this.notice : result.text;
      })
      .catch((error) => (this.#status.textContent = error.message));
  }
}

/** Directions come first, to be on a small screen with the frame, and restarts last. */
function rankOf({ restarts, key, name }) {
  if (restarts) return 2;
  return DIRECTION.test(key || name) ? 0 : 1;
}

class ActionForm {
  #clicks = 0;

  constructor(action, send) {
    this.action = action;
    this.fields = new Map(action.params.map((param) => [param, makeField(param)]));
    const [xs, ys] = ["x", "y"].map((kind) => action.params.filter((p) => p.kind === kind));
    this.points = xs.slice(0, ys.length).map((x, index) => [x, ys[index]]);
    const key = action.key && el("kbd", KEY_CAPS[action.key] ?? action.key.toUpperCase());
    const onsubmit = (event) => {
      event.preventDefault();
      send(this);
    };
    this.node = el(
      action.params.length ? "form.action.with-fields" : "form.action",
      { onsubmit, noValidate: true },
      el("button", key, el("b", action.name), el("small", action.description)),
      [...this.fields].map(([param, field]) =>
        el("label", { title: param.description }, param.name, field, choicesOf(param, field)),
      ),
      this.points.length > 0 && el("small.hint", "Click the frame to play it."),
    );
  }

  /** An action's own key, or one that names a choice of its first argument, as in press(keys). */
  takesKey(key) {
    const named = (name) => [key, KEY_CAPS[key]].some((k) => k?.toLowerCase() === name.toLowerCase());
    if (this.action.key && named(this.action.key)) return true;
    const [param] = this.action.params;
    const short = key.replace("Arrow", "").toLowerCase();
    const choice = param?.choices.find((each) => named(each) || each.toLowerCase() === short);
    if (!choice || this.node.hidden || !isRequired(param)) return false;
    this.fields.get(param).value = choice;
    return true;
  }

  /** Each click gives one point, and the last plays the action. Lists grow until it is sent. */
  addPoint({ x, y }) {
    const params = this.points[this.#clicks];
    const isList = params[0].items.length > 0;
    for (const [index, value] of [x, y].entries()) {
      const field = this.fields.get(params[index]);
      field.value = isList && field.value ? `${field.value}, ${value}` : value;
    }
    this.#clicks = (this.#clicks + 1) % this.points.length;
    if (!this.#clicks && !isList) this.node.requestSubmit();
  }

  /** What is wrong with the fields' kinds, if anything. The controller checks their values. */
  mistake() {
    for (const [param, field] of this.fields) {
      if (field.required && !itemsOf(param, field).length) {
        return isPoint(param) ? `Click the frame, or fill in ${param.name}.` : `Fill in ${param.name}.`;
      }
      const wrong = itemsOf(param, field).find((text) => convert(param, text) === undefined);
      if (wrong) return `${param.name} takes ${KINDS[param.kind] ?? "a whole number"}, not "${wrong}".`;
    }
    return null;
  }

  /** The arguments of `play`. What clicks and keys add to is cleared for the next time. */
  read() {
    const call = { action: this.action.name };
    for (const [param, field] of this.fields) {
      const values = itemsOf(param, field).map((text) => convert(param, text));
      if (values.length) call[param.name] = param.items.length ? values : values[0];
      if (isPoint(param) || (param.items.length && param.choices.length)) field.value = "";
    }
    this.#clicks = 0;
    return call;
  }

  /** Empty each field of free text that still holds what was played. */
  clearText(call) {
    for (const [param, field] of this.fields) {
      const played = String(call[param.name]) === String(itemsOf(param, field));
      if (param.kind === "text" && !param.choices.length && played) field.value = "";
    }
  }
}

function itemsOf(param, { value }) {
  const texts = param.items.length ? value.split(",").map((text) => text.trim()) : [value];
  return texts.filter((text) => (param.kind === "text" ? text : text.trim()));
}

/** Undefined for a text that is no value of the parameter's kind. */
function convert({ kind }, text) {
  if (kind === "text") return text;
  if (kind === "boolean") return new Map([["true", true], ["false", false]]).get(text);
  const fits = kind === "number" ? Number.isFinite : Number.isSafeInteger;
  return fits(Number(text)) ? Number(text) : undefined;
}

function makeField(param) {
  const choices = param.kind === "boolean" ? ["true", "false"] : param.choices;
  const required = isRequired(param);
  const isList = param.items.length > 0;
  if (choices.length && !isList) {
    const unset = !required && el("option", { value: "" }, `(${param.default ?? "none"})`);
    return el("select", unset, choices.map((choice) => el("option", choice)));
  }
  const placeholder = String(param.default ?? (isList ? "a, b, …" : ""));
  const numeric = param.kind !== "text" && !isList;
  return el(numeric ? "input.short" : "input", { required, placeholder });
}

/** For a list of choices: a button that appends each. */
function choicesOf(param, field) {
  if (!param.items.length || !param.choices.length) return null;
  const append = (choice) => (field.value = field.value ? `${field.value}, ${choice}` : choice);
  const button = (choice) => el("button", { type: "button", onclick: () => append(choice) }, choice);
  const directionsFirst = param.choices.toSorted((a, b) => DIRECTION.test(b) - DIRECTION.test(a));
  return el("span.choices", directionsFirst.map(button));
}
