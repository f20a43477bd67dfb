// Conversations in the browser's storage, each under a key of its own.

import {isEmpty} from "./conversation.js";

const PREFIX = "deliberate.conversation.";
const FORMAT = 2;

export const idIn = key => (key?.startsWith(PREFIX) ? key.slice(PREFIX.length) : null);

export function load(id) {
  try {
    const {format, ...stored} = JSON.parse(localStorage.getItem(PREFIX + id));
    if (format !== 1 && format !== FORMAT) return null;
    const conversation = format === 1 ? fromFirstFormat(stored) : stored;
    for (const reply of conversation.turns.flatMap(turn => [turn.deliberate, turn.plain])) {
      if (reply?.state === "working") reply.state = format === 1 ? "stopped" : "unfinished";
    }
    return conversation;
  } catch {
    return null; // it is left as it is, for a release that can read it
  }
}

function fromFirstFormat(stored) {
  const turns = stored.turns.map((turn, id) => ({...turn, id, place: id, picked: 0, revision: 0}));
  return {...stored, changed: {}, editing: null, turns};
}

export function loadAll() {
  try {
    const all = Object.keys(localStorage).map(idIn).filter(Boolean).map(load);
    return all.filter(one => one && !isEmpty(one)).sort((one, other) => other.updated - one.updated);
  } catch {
    return [];
  }
}

/** Whether it could be kept: the storage may be full, or switched off. */
export function save(conversation) {
  try {
    // One that has become empty keeps its key, since other tabs take a key's removal for a deletion.
    if (isEmpty(conversation) && !load(conversation.id)) return true;
    localStorage.setItem(PREFIX + conversation.id, JSON.stringify({format: FORMAT, ...conversation}));
    return true;
  } catch {
    return isEmpty(conversation);
  }
}

export const remove = id => localStorage.removeItem(PREFIX + id);

/** A conversation has room for one unsent text, so each tab also keeps its own. */
export function saveUnsent({id, draft, editing}) {
  try {
    sessionStorage.removeItem(PREFIX + id);
    if (draft) sessionStorage.setItem(PREFIX + id, JSON.stringify({draft, editing}));
  } catch {
    // the conversation's copy is then the only one
  }
}

export function loadUnsent(id) {
  try {
    return JSON.parse(sessionStorage.getItem(PREFIX + id));
  } catch {
    return null;
  }
}
