// Elements are built from properties and text nodes, so nothing that a user or a model wrote is read as HTML.

export const byId = id => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  fill(made, ...children);
  return made;
}

export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat().filter(Boolean));
}

export const button = (text, onclick, properties = {}) =>
  element("button", {type: "button", className: "quiet", onclick, ...properties}, text);

export function showError(id, message = "") {
  Object.assign(byId(id), {textContent: message, hidden: !message});
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
