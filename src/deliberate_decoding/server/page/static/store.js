// Conversations in the browser's storage. Each has a key of its own, so that tabs do not overwrite each other.

const PREFIX = "deliberate.conversation.";
const FORMAT = 1;

export function newConversation(settings) {
  const id = Date.now().toString(36) + Math.random().toString(36).slice(2, 6);
  return {format: FORMAT, id, updated: Date.now(), settings, draft: "", turns: []};
}

export const titleOf = ({turns, draft}) => (turns[0]?.text ?? draft).trim().slice(0, 80) || "New conversation";
export const isEmpty = ({turns, draft}) => !turns.length && !draft.trim();
export const isKeyOf = (conversation, key) => key === PREFIX + conversation.id;

export function load(id) {
  try {
    const conversation = JSON.parse(localStorage.getItem(PREFIX + id));
    if (conversation.format !== FORMAT) return null;
    for (const reply of conversation.turns.flatMap(turn => [turn.deliberate, turn.plain])) {
      if (reply?.state === "working") reply.state = "stopped";
    }
    return conversation;
  } catch {
    return null; // it is left as it is, for a release that can read it
  }
}

export function loadAll() {
  try {
    const ids = Object.keys(localStorage).filter(key => key.startsWith(PREFIX)).map(key => key.slice(PREFIX.length));
    return ids.map(load).filter(Boolean).sort((one, other) => other.updated - one.updated);
  } catch {
    return [];
  }
}

/** Whether it could be kept: the storage may be full, or switched off. */
export function save(conversation) {
  try {
    if (isEmpty(conversation)) remove(conversation);
    else localStorage.setItem(PREFIX + conversation.id, JSON.stringify(conversation));
    return true;
  } catch {
    return isEmpty(conversation);
  }
}

export const remove = conversation => localStorage.removeItem(PREFIX + conversation.id);

export function asMarkdown({turns}) {
  const part = (title, text) => (text ? [`## ${title}\n\n${text}\n`] : []);
  return turns.flatMap(({text, deliberate, plain}) =>
    [...part("You", text), ...part("Deliberate", deliberate.text), ...part("Plain", plain?.text)]).join("\n");
}
