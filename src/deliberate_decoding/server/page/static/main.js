// Starts the page, and connects its controls.

import {call, useKey} from "./api.js";
import * as chat from "./chat.js";
import {isEmpty} from "./conversation.js";
import {byId, element, fill, showError} from "./dom.js";
import {EXAMPLES} from "./examples.js";
import {asMarkdown} from "./export.js";
import {guardFocus} from "./focus.js";
import {followHistory, idInAddress, showPanel} from "./history.js";
import {defaults, explain, knowServer, showSettings} from "./settings.js";
import {idIn, load} from "./store.js";

const MAX_FILE_MEGABYTES = 20;
const message = byId("message");
const on = (target, type, listener) => (typeof target === "string" ? byId(target) : target).addEventListener(type, listener);

async function meetServer() {
  const setup = await call("page/setup");
  knowServer(setup);
  byId("model").textContent = setup.model;
}

function change(settings) {
  chat.keepSettings(settings);
  showSettings(chat.conversation.settings);
  chat.showFrame();
}

async function upload(kind, file) {
  // A browser that is refused in mid-upload reports only a broken connection.
  if (file.size > MAX_FILE_MEGABYTES * 1e6) throw new Error(`A ${kind} may have at most ${MAX_FILE_MEGABYTES} MB.`);
  return call(`page/${kind}?name=${encodeURIComponent(file.name)}`, file);
}

async function attach(file) {
  const meant = chat.conversation;
  byId("attaching").hidden = false;
  try {
    const {text} = await upload("document", file);
    if (meant !== chat.conversation) throw new Error("The file was not attached, since another conversation was opened.");
    showError("notice");
    change({attached: {name: file.name, text}});
  } catch (error) {
    showError("notice", error.message);
  }
  byId("attaching").hidden = true;
}

function connectDocuments() {
  on("attach", "click", () => byId("document").click());
  on("detach", "click", () => change({attached: null}));
  on("document", "change", async ({target}) => {
    if (target.files.length) await attach(target.files[0]);
    target.value = "";
  });
  on("composer", "dragover", event => event.dataTransfer.types.includes("Files") && event.preventDefault());
  on("composer", "drop", event => {
    const [file] = event.dataTransfer.files;
    if (!file) return;
    event.preventDefault();
    attach(file);
  });
}

/** A message that is sent while a file is being read would go without it. */
const send = planning => byId("attaching").hidden && chat.send(message.value, planning);

function connectComposer() {
  on("composer", "submit", event => {
    event.preventDefault();
    send();
  });
  on("plan-first", "click", () => send({plan_only: true}));
  on("close-plan", "click", () => byId("plan-panel").close());
  on(message, "input", () => chat.keepDraft(message.value));
  on(message, "keydown", event => {
    // A phone has no Shift+Enter, so there Enter begins a line.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    send();
  });
  // Send and Stop take each other's place, so the second click of a double click would land on the other.
  on("send", "click", event => event.detail > 1 && event.preventDefault());
  on("stop", "click", ({detail, target}) => detail > 1 || target.ariaDisabled === "true" || chat.stop());
  on("cancel-edit", "click", ({detail}) => detail > 1 || chat.cancelEdit());
  on(document, "keydown", ({key}) => key === "Escape" && !document.querySelector("dialog[open], :popover-open") && chat.stop());
  fill(byId("examples"), EXAMPLES.map(example =>
    element("button", {onclick: () => tryExample(example)}, element("strong", {}, example.title), example.about)));
}

/** An example neither runs under the user's settings nor replaces them. */
function tryExample({text, settings}) {
  const {effort, compare} = chat.conversation.settings;
  chat.choose(null);
  change({effort, compare, ...settings});
  chat.send(text);
}

function connectSettings() {
  on("open-settings", "click", () => showPanel("settings-panel"));
  on("settings-panel", "close", chat.showFrame);
  on(document, "input", ({target}) => {
    if (target.form?.id !== "settings" || !target.name) return;
    chat.keepSettings({[target.name]: target.type === "checkbox" ? target.checked : target.value});
    explain(chat.conversation.settings);
  });
  on("card", "change", async ({target}) => {
    const [file] = target.files;
    if (!file) return;
    try {
      change({card: await upload("card", file), character: "card"});
      showError("card-error");
    } catch (error) {
      showError("card-error", error.message);
    }
    target.value = "";
  });
}

function connectConversations() {
  on("new", "click", () => chat.choose(null));
  on("export", "click", () => {
    const href = URL.createObjectURL(new Blob([asMarkdown(chat.conversation, chat.opening())], {type: "text/markdown"}));
    element("a", {href, download: "conversation.md"}).click();
    URL.revokeObjectURL(href);
  });
  followHistory((id, wasEmpty) => chat.open(wasEmpty && load(id)?.turns.length ? null : id));
  on(window, "pagehide", chat.leave);
  on(document, "visibilitychange", chat.keepUnsaved); // a phone may end a hidden page without a word
  on(window, "storage", ({key, newValue}) => (newValue === null ? chat.forget(idIn(key)) : chat.catchUp(idIn(key))));
}

function connectKey() {
  on(window, "keyneeded", () => byId("key-panel").open || byId("key-panel").showModal());
  on("key-form", "submit", async event => {
    event.preventDefault();
    useKey(byId("key").value.trim());
    try {
      await meetServer();
    } catch (error) {
      return showError("key-error", error.message);
    }
    showError("key-error");
    byId("key-panel").close();
    if (isEmpty(chat.conversation)) chat.conversation.settings = defaults();
    showSettings(chat.conversation.settings);
    chat.showThread();
  });
}

guardFocus();
connectKey();
const problem = await meetServer().catch(error => error);
const typedWhileLoading = message.value;
chat.open(idInAddress());
if (typedWhileLoading && !chat.conversation.draft) chat.keepDraft(typedWhileLoading);
connectComposer();
connectDocuments();
connectSettings();
connectConversations();
if (problem && problem.status !== 401) showError("notice", problem.message);
