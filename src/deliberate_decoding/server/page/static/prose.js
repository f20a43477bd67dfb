// Shows a growing text as Markdown. The server renders and sanitises it; until then it is shown as it stands.

import {call} from "./api.js";
import {element, fill} from "./dom.js";

const PAUSE_MILLISECONDS = 120;

export class Prose {
  element = element("div", {className: "prose", dir: "auto"});
  #wanted = "";
  #busy = false;
  #rendered = false;

  show(text, form = "text") {
    if (text === this.#wanted) return;
    this.#wanted = text;
    if (form === "schema") fill(this.element, element("pre", {}, indented(text)));
    else if (form !== "text" || !this.#rendered) this.#showRaw();
    if (form === "text" && !this.#busy) this.#catchUp();
  }

  #showRaw() {
    this.#rendered = false;
    Object.assign(this.element, {className: "prose raw", textContent: this.#wanted});
  }

  /** One request at a time, always for the newest text. */
  async #catchUp() {
    this.#busy = true;
    for (let text; text !== this.#wanted;) {
      text = this.#wanted;
      try {
        const {html} = await call("page/markdown", {text});
        Object.assign(this.element, {className: "prose", innerHTML: html});
        this.#rendered = true;
      } catch {
        this.#showRaw();
      }
      await new Promise(resolve => setTimeout(resolve, PAUSE_MILLISECONDS));
    }
    this.#busy = false;
  }
}

/** Numbers keep their spelling, which a round trip through floats could change. */
function indented(json) {
  if (!JSON.rawJSON) return json;
  try {
    const exact = (_, value, {source}) => (typeof value === "number" ? JSON.rawJSON(source) : value);
    return JSON.stringify(JSON.parse(json, exact), null, 2);
  } catch {
    return json;
  }
}
