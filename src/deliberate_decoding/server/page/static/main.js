// Starts the page, and connects its controls.

import {call, useKey} from "./api.js";
import * as chat from "./chat.js";
import {asMarkdown, isEmpty} from "./conversation.js";
import {byId, element, fill, showError} from "./dom.js";
import {EXAMPLES} from "./examples.js";
import {defaults, explain, knowServer, showSettings} from "./settings.js";
import {idIn} from "./store.js";

const MAX_CARD_MEGABYTES = 20;
const message = byId("message");
const on = (target, type, listener) => (typeof target === "string" ? byId(target) : target).addEventListener(type, listener);
const openFromAddress = () => chat.open(location.hash.slice(1));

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

function connectComposer() {
  on("composer", "submit", event => {
    event.preventDefault();
    chat.send(message.value);
  });
  on(message, "input", () => chat.keepDraft(message.value));
  on(message, "keydown", event => {
    // A phone has no Shift+Enter, so there Enter begins a line.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    chat.send(message.value);
  });
  // Send and Stop take each other's place, so the second click of a double click would land on the other.
  on("send", "click", event => event.detail > 1 && event.preventDefault());
  on("stop", "click", ({detail, target}) => detail > 1 || target.ariaDisabled === "true" || chat.stop());
  on("cancel-edit", "click", ({detail}) => detail > 1 || chat.cancelEdit());
  on(document, "keydown", ({key}) => key === "Escape" && !document.querySelector("dialog[open], :popover-open") && chat.stop());
  fill(byId("examples"), EXAMPLES.map(({title, text, settings}) => element("button", {
    onclick() {
      change({form: "text", ...settings});
      chat.send(text);
      byId("stop").focus();
    },
  }, element("strong", {}, title), text)));
}

function connectSettings() {
  on("open-settings", "click", () => byId("settings-panel").showModal());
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
      // A browser that is refused in mid-upload reports only a broken connection.
      if (file.size > MAX_CARD_MEGABYTES * 1e6) throw new Error(`A card may have at most ${MAX_CARD_MEGABYTES} MB.`);
      change({card: await call(`page/card?name=${encodeURIComponent(file.name)}`, file), character: "card"});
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
    const href = URL.createObjectURL(new Blob([asMarkdown(chat.conversation)], {type: "text/markdown"}));
    element("a", {href, download: "conversation.md"}).click();
    URL.revokeObjectURL(href);
  });
  on(window, "hashchange", openFromAddress);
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

connectKey();
const problem = await meetServer().catch(error => error);
const typedWhileLoading = message.value;
openFromAddress();
if (typedWhileLoading && !chat.conversation.draft) chat.keepDraft(typedWhileLoading);
connectComposer();
connectSettings();
connectConversations();
if (problem && problem.status !== 401) showError("notice", problem.message);
