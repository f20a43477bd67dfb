// The open conversation: showing it, adding to it and keeping it.

import {prepareTurn} from "./answering.js";
import {button, byId, element, fill, showError} from "./dom.js";
import {Prose} from "./prose.js";
import {characterOf, defaults, showSettings} from "./settings.js";
import * as store from "./store.js";
import {turnView} from "./turn.js";

const NOT_KEPT = "This conversation cannot be kept: the browser's storage is full or switched off. " +
  "Save it as Markdown, or delete an older one.";
export let conversation = null;
// Answers go on while another conversation is open: each one's id leads to its data, its stop and its view.
const running = new Map();

export const isRunning = () => running.has(conversation.id);
export const stop = () => running.get(conversation.id)?.controller.abort();
export const keepRunning = () => running.forEach(job => keep(job.conversation));

export function open(id) {
  conversation = running.get(id)?.conversation ?? store.load(id) ?? store.newConversation(defaults());
  conversation.settings = {...defaults(), ...conversation.settings};
  history.replaceState(null, "", `#${conversation.id}`);
  byId("message").value = conversation.draft;
  showError("notice");
  showSettings(conversation.settings);
  showThread();
}

export function keep(kept = conversation) {
  if (!kept.deleted && !store.save(kept)) showError("notice", NOT_KEPT);
}

export function showThread() {
  const views = conversation.turns.map(turn => turnView(turn, {again, edit}));
  if (isRunning()) running.get(conversation.id).view = views.at(-1);
  fill(byId("thread"), views.map(view => view.element));
  showFrame();
  byId("scroller").scrollTop = views.at(-1)?.element.offsetTop ?? 0;
}

/** All that stands around the turns. */
export function showFrame() {
  const character = characterOf(conversation.settings), greeting = new Prose();
  greeting.show(character?.greeting ?? "");
  fill(byId("greeting"), character && [
    element("h1", {}, character.name), element("p", {className: "hint", dir: "auto"}, character.about), greeting.element,
  ]);
  byId("greeting").hidden = !character;
  byId("welcome").hidden = Boolean(character || conversation.turns.length);
  byId("export").hidden = !conversation.turns.length;
  const hadFocus = document.activeElement === byId("stop");
  byId("send").hidden = isRunning();
  byId("stop").hidden = !isRunning();
  if (hadFocus && !isRunning()) byId("send").focus();
  showList();
}

export function showList() {
  fill(byId("conversations"), store.loadAll().map(listed => element("li", {},
    button(store.titleOf(listed), () => choose(listed.id), {
      className: "quiet title", ariaCurrent: listed.id === conversation.id ? "page" : null,
    }),
    button("✕", () => remove(listed), {ariaLabel: `Delete: ${store.titleOf(listed)}`}))));
}

export function choose(id) {
  open(id);
  byId("sidebar").togglePopover(false);
  byId("message").focus();
}

function remove(listed) {
  if (!confirm(`Delete “${store.titleOf(listed)}”?`)) return;
  const job = running.get(listed.id);
  if (job) job.conversation.deleted = true;
  job?.controller.abort();
  store.remove(listed);
  if (listed.id === conversation.id) choose(null);
  else showList();
}

function setDraft(text) {
  byId("message").value = conversation.draft = text;
}

export function send(text) {
  if (text.trim()) ask(text, conversation.turns, () => text === conversation.draft && setDraft(""));
}

/** An answer is never given up for one that failed to come. */
async function again() {
  const asked = conversation, last = asked.turns.at(-1);
  const turn = await ask(last.text, asked.turns.slice(0, -1));
  if (!turn || turn.deliberate.text || !last.deliberate.text) return;
  asked.turns.splice(-1, 1, last);
  keep(asked);
  if (asked !== conversation) return;
  showThread();
  showError("notice", turn.deliberate.error);
}

function edit() {
  setDraft([conversation.turns.pop().text, conversation.draft].filter(Boolean).join("\n\n"));
  keep();
  showThread();
  byId("message").focus();
}

async function ask(text, earlier, onSent = () => {}) {
  if (isRunning()) return null;
  let prepared;
  try {
    prepared = prepareTurn(text, earlier, conversation.settings);
  } catch (error) {
    showError("notice", error.message);
    return null;
  }
  const {turn, answer} = prepared, job = {conversation, controller: new AbortController()};
  running.set(conversation.id, job);
  Object.assign(conversation, {turns: [...earlier, turn], updated: Date.now()});
  onSent();
  showError("notice");
  keep();
  showThread();
  byId("announcer").textContent = "Answering.";
  await answer(job.controller.signal, () => job.view.update());
  running.delete(job.conversation.id);
  keep(job.conversation);
  showFrame();
  byId("announcer").textContent = turn.deliberate.state === "done" ? "The answer is ready." : "";
  return turn;
}
