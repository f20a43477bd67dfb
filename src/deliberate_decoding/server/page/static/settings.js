// A conversation's settings: their form, and what they add to a request.

import {byId, count, element, fill} from "./dom.js";
import {showPanel} from "./history.js";

const USUAL = {
  effort: "medium", tokens: "", compare: true, character: "", card: null, attached: null, system: "",
  form: "text", choice: "", schema: "", regex: "", readRules: true, letters: "", criterion: "",
};
const EFFORTS = {
  low: "Fastest: no plan, and fewer tries.",
  medium: "Plans, and checks the answer against the plan.",
  high: "Compares several whole drafts. Text comes later.",
};
const form = byId("settings");
let server = {characters: [], character: null};

export function knowServer(setup) {
  server = setup;
}

export const defaults = () => ({
  ...USUAL,
  effort: server.effort ?? USUAL.effort,
  tokens: String(server.max_tokens ?? USUAL.tokens),
  character: server.character ? "server" : "",
});

function characters({card}) {
  const all = [server.character && {...server.character, id: "server"}, ...server.characters, card && {...card, id: "card"}];
  return all.filter(Boolean);
}

export const characterOf = settings => characters(settings).find(({id}) => id === settings.character);

/** The character whose greeting stands before the `first` turn, or null. Turns of earlier releases do not record it. */
export function openingOf(first, settings) {
  if (first?.opening !== undefined) return first.opening;
  const character = characterOf(settings);
  return character ? {name: character.name, about: character.about, greeting: character.greeting} : null;
}

export function showSettings(settings) {
  const options = [{id: "", name: "None"}, ...characters(settings)];
  fill(form.elements.character, options.map(({id, name}) => element("option", {value: id}, name)));
  for (const [name, value] of Object.entries(settings)) {
    const field = form.elements[name];
    if (field && name !== "card") field[typeof value === "boolean" ? "checked" : "value"] = value;
  }
  explain(settings);
}

export function explain(settings) {
  byId("effort-hint").textContent = EFFORTS[settings.effort];
  byId("character-about").textContent = characterOf(settings)?.about ?? "";
  byId("attached").hidden = !settings.attached;
  byId("attached-name").textContent = settings.attached?.name ?? "";
  for (const label of form.querySelectorAll("[data-form]")) label.hidden = label.dataset.form !== settings.form;
  const choices = choicesIn(settings.choice);
  const listed = `${count(choices.length, "choice")}: ${choices.map(choice => `“${choice}”`).join(" ")}`;
  byId("choices-read").textContent = choices.length ? listed : "";
  const forms = {choice: listed, schema: "JSON schema", regex: "Pattern"};
  const chips = [
    settings.tokens && `At most ${count(Number(settings.tokens), "token")}`,
    characterOf(settings)?.name,
    settings.system.trim() && "System prompt",
    forms[settings.form],
    settings.letters && `Words of up to ${count(Number(settings.letters), "letter")}`,
    settings.criterion.trim(),
  ];
  const open = () => showPanel("settings-panel");
  fill(byId("chips"), chips.filter(Boolean).map(text => element("button", {type: "button", onclick: open}, text)));
}

/** On several lines a choice may hold a comma, unless a comma at a line's end shows that commas part them. */
function choicesIn(text) {
  const isByLine = text.trim().includes("\n") && !/[,，、]\s*$/m.test(text);
  return [...new Set(text.split(isByLine ? "\n" : /[,，、\n]/).map(part => part.trim()).filter(Boolean))];
}

function countIn(text, label) {
  if (!text) return undefined;
  if (Number.isSafeInteger(Number(text)) && Number(text) >= 1) return Number(text);
  throw new Error(`“${label}” in Settings must be a whole number of at least 1, or empty.`);
}

/** Throws an error for a form that is not filled in, or a number that cannot be one. */
export function requestFields(settings) {
  const {form, character} = settings;
  if (form !== "text" && !(form === "choice" ? choicesIn(settings.choice).length : settings[form].trim())) {
    throw new Error("The answer's form is not filled in. Complete it in Settings, or choose free text.");
  }
  const special = {"": server.character ? false : undefined, server: undefined, card: settings.card?.fields};
  return {
    reasoning_effort: settings.effort,
    max_tokens: countIn(settings.tokens, "Length limit"),
    response_format: form === "schema" ? {type: "json_schema", json_schema: {schema: schemaIn(settings.schema)}} : undefined,
    deliberate: {
      character: character in special ? special[character] : character,
      material: settings.attached?.text,
      choice: form === "choice" ? choicesIn(settings.choice) : undefined,
      regex: form === "regex" ? settings.regex : undefined,
      read_rules: settings.readRules ? undefined : false,
      max_word_length: countIn(settings.letters, "Longest word"),
      criteria: settings.criterion.trim() ? [settings.criterion] : undefined,
    },
  };
}

function schemaIn(text) {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`The schema in Settings is not valid JSON: ${error.message}`);
  }
}
