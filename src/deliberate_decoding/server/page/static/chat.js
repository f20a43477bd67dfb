// The open conversation: showing it, adding to it and keeping it.

import {prepareTurn} from "./answering.js";
import {absorb, addTurn, changeSettings, isEmpty, newConversation, pickTurn, shownTurns, titleOf, versionsAt} from "./conversation.js";
import {button, byId, element, fill, showError} from "./dom.js";
import {focusMessage} from "./focus.js";
import {record, showPanel} from "./history.js";
import {Prose} from "./prose.js";
import {defaults, openingOf, showSettings} from "./settings.js";
import * as store from "./store.js";
import {turnView} from "./turn.js";

const NOT_KEPT = "This conversation cannot be kept: the browser's storage is full or switched off. " +
  "Save it as Markdown, or delete an older one.";
const DOUBLE_TAP_MILLISECONDS = 500;
export let conversation = null;
// Answers go on while another conversation is open: each one's id leads to its data, its turn, its stop and its view.
const running = new Map();
// Whether the unsent text was typed in this tab. No other tab's then takes its place.
let ownsDraft = false;

const isRunning = () => running.has(conversation.id);
const held = id => (id === conversation?.id ? conversation : running.get(id)?.conversation);
export const stop = () => running.get(conversation.id)?.controller.abort();

export const opening = () => openingOf(shownTurns(conversation)[0], conversation.settings);

/** `isStep` says that Back is to lead to the conversation that was open before. */
export function open(id, isStep = false) {
  if (ownsDraft) keep();
  conversation = running.get(id)?.conversation ?? store.load(id) ?? newConversation(defaults());
  const unsent = store.loadUnsent(conversation.id);
  ownsDraft = Boolean(unsent);
  Object.assign(conversation, unsent, {settings: {...defaults(), ...conversation.settings}});
  record(conversation, isStep);
  showError("notice");
  showDraft();
  showSettings(conversation.settings);
  showThread();
}

export function choose(id) {
  open(id, !conversation.deleted && (id ? id !== conversation.id : !isEmpty(conversation)));
  byId("sidebar").togglePopover(false);
  focusMessage();
}

/** Brings in what other tabs have stored, and gives their copy. */
function takeStored(own) {
  const stored = store.load(own.id);
  if (!stored) return null;
  const isOpen = own === conversation, wasBehind = absorb(own, stored);
  if (!(isOpen && ownsDraft)) Object.assign(own, {draft: stored.draft, editing: stored.editing});
  if (isOpen) showDraft();
  if (isOpen && wasBehind) {
    showSettings(own.settings);
    drawThread();
  }
  return stored;
}

function keep(own = conversation) {
  if (own.deleted) return;
  takeStored(own);
  if (!store.save(own)) showError("notice", NOT_KEPT);
  else if (!conversation.draft) ownsDraft = false;
}

/** Another tab has written. It may have done so at the same moment as this one, and over what this one wrote. */
export function catchUp(id) {
  const own = held(id), stored = own && takeStored(own);
  if (stored && absorb(stored, own)) keep(own);
  showList();
}

export function keepUnsaved() {
  running.forEach(job => keep(job.conversation));
  if (ownsDraft) keep();
}

/** The page is gone before a stopped answer could say so itself. */
export function leave() {
  for (const {turn} of running.values()) {
    for (const reply of [turn.deliberate, turn.plain]) if (reply?.state === "working") reply.state = "stopped";
    turn.revision++;
  }
  keepUnsaved();
}

export function keepSettings(settings) {
  const [first] = shownTurns(conversation);
  if (first && first.opening === undefined) Object.assign(first, {opening: opening(), revision: first.revision + 1});
  changeSettings(conversation, settings);
  keep();
}

export function keepDraft(draft, editing = conversation.editing) {
  Object.assign(conversation, {draft, editing});
  ownsDraft = true;
  store.saveUnsent(conversation);
  showDraft();
  keep();
}

function showDraft() {
  if (byId("message").value !== conversation.draft) byId("message").value = conversation.draft;
  byId("editing").hidden = !conversation.editing;
}

function drawThread() {
  const job = running.get(conversation.id);
  fill(byId("thread"), shownTurns(conversation).map(picked => {
    const turn = picked.place === job?.turn.place ? job.turn : picked;
    const view = turnView(turn, versionsAt(conversation, turn.place), {again, edit, editPlan, pick});
    if (turn === job?.turn) job.view = view;
    return view.element;
  }));
  showFrame();
}

export function showThread() {
  drawThread();
  byId("scroller").scrollTop = byId("thread").lastElementChild?.offsetTop ?? 0;
}

/** All that stands around the turns. */
export function showFrame() {
  const character = opening(), greeting = new Prose();
  greeting.show(character?.greeting ?? "");
  fill(byId("greeting"), character && [
    element("h1", {}, character.name), element("p", {className: "hint", dir: "auto"}, character.about), greeting.element,
  ]);
  byId("greeting").hidden = !character;
  byId("welcome").hidden = Boolean(character || conversation.turns.length);
  byId("export").hidden = !conversation.turns.length;
  byId("send").hidden = isRunning();
  byId("stop").hidden = !isRunning();
  showList();
}

function showList() {
  fill(byId("conversations"), store.loadAll().map(listed => element("li", {},
    button(titleOf(listed), () => choose(listed.id), {
      className: "quiet title", ariaCurrent: listed.id === conversation.id ? "page" : null,
    }),
    button("✕", () => remove(listed), {ariaLabel: `Delete: ${titleOf(listed)}`}))));
}

function remove(listed) {
  if (!confirm(`Delete “${titleOf(listed)}”?`)) return;
  store.remove(listed.id);
  if (listed.id === conversation.id) ownsDraft = false;
  forget(listed.id);
}

/** The conversation was deleted. If that was in another tab, text that is being typed here moves to a new one. */
export function forget(id) {
  const own = held(id), typed = ownsDraft && conversation.draft;
  if (own) own.deleted = true;
  store.saveUnsent({id});
  running.get(id)?.controller.abort();
  if (own === conversation) {
    choose(null);
    if (typed) keepDraft(typed);
  }
  showList();
}

function pick(turn) {
  pickTurn(conversation, turn);
  keep();
  drawThread();
}

/** Text that was waiting to be sent steps aside until the edit is over. */
function edit({text, place}) {
  if (!conversation.editing) keepDraft(text, {place, unsent: conversation.draft});
  byId("message").focus();
}

export function cancelEdit() {
  keepDraft(conversation.editing.unsent, null);
  byId("message").focus();
}

function editPlan(turn, plan) {
  byId("plan").value = plan;
  byId("plan-form").onsubmit = () => again(turn, {plan: byId("plan").value});
  showPanel("plan-panel");
}

export function send(text, planning) {
  const asked = conversation, {draft, editing} = asked;
  const job = text.trim() && begin(text, editing?.place, planning);
  if (!job) return;
  pickTurn(asked, job.turn);
  if (text === draft) keepDraft(editing?.unsent ?? "", null);
  finish(job);
  focusMessage();
}

const progressOf = ({deliberate}) => (deliberate.state === "done" ? 2 : deliberate.text ? 1 : 0);

/** The new answer is picked only once it has come as far as the old, so that no reload can put a fragment in its place. */
function again(old, planning) {
  const job = begin(old.text, old.place, planning);
  if (!job) return;
  finish(job, () => {
    if (progressOf(job.turn) >= progressOf(old)) return pickTurn(job.conversation, job.turn);
    if (job.conversation !== conversation) return;
    drawThread();
    showError("notice", job.turn.deliberate.error);
  });
}

/** Adds a turn, at the end or at `place`. Gives null if it cannot be asked. */
function begin(text, place, planning) {
  if (isRunning()) return null;
  takeStored(conversation);
  const earlier = shownTurns(conversation).filter(turn => turn.place < (place ?? Infinity));
  let job;
  try {
    job = {...prepareTurn(text, earlier, conversation.settings, planning), conversation, controller: new AbortController()};
  } catch (error) {
    showError("notice", error.message);
    return null;
  }
  addTurn(conversation, job.turn, place);
  if (conversation.turns.length === 1) record(conversation, true);
  running.set(conversation.id, job);
  showError("notice");
  return job;
}

async function finish(job, onEnded = () => {}) {
  keep();
  showThread();
  // A second tap or key press, unlike a second click, does not say that it is one.
  byId("stop").ariaDisabled = true;
  setTimeout(() => (byId("stop").ariaDisabled = false), DOUBLE_TAP_MILLISECONDS);
  byId("announcer").textContent = "Answering.";
  await job.answer(job.controller.signal, () => {
    job.turn.revision++;
    job.view.update();
  });
  running.delete(job.conversation.id);
  onEnded();
  keep(job.conversation);
  showFrame();
  byId("announcer").textContent = job.turn.deliberate.state === "done" ? "The answer is ready." : "";
}
