// Requests to the server. Each failure becomes an error whose message can be shown as it is.

import {errorSentence} from "./wording.js";

const KEY = "deliberate.key";
const UNREACHABLE = "The server cannot be reached. Check that it is still running, and try again.";
const BROKEN_OFF = "The connection broke off before the answer ended.";
let key = "";
try {
  key = sessionStorage.getItem(KEY) ?? "";
} catch { /* storage is switched off, so the key lasts until a reload */ }

export function useKey(given) {
  key = given;
  try {
    sessionStorage.setItem(KEY, given);
  } catch { /* as above */ }
}

const failure = ({message, code, type}, status) => Object.assign(new Error(errorSentence(message)), {code, type, status});

async function request(path, body, signal) {
  const isFile = body instanceof Blob;
  const headers = key ? {authorization: `Bearer ${key}`} : {};
  if (body) headers["content-type"] = isFile ? "application/octet-stream" : "application/json";
  const sent = {method: body ? "POST" : "GET", headers, body: isFile ? body : JSON.stringify(body), signal};
  const response = await fetch(path, sent).catch(() => Promise.reject(new Error(UNREACHABLE)));
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("keyneeded"));
  const said = await response.json().catch(() => null);
  const error = said?.error?.message ? said.error : {message: `the server answered with status ${response.status}`};
  throw failure(error, response.status);
}

export const call = async (path, body, signal) => (await request(path, body, signal)).json();

export async function* chatChunks(body, signal) {
  const response = await request("v1/chat/completions", body, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (;;) {
    const {value, done} = await reader.read().catch(() => ({done: true}));
    if (done) throw new Error(BROKEN_OFF);
    const events = (unread + value).split("\n\n");
    unread = events.pop();
    for (const event of events.filter(event => event.startsWith("data: "))) {
      if (event === "data: [DONE]") return;
      const chunk = JSON.parse(event.slice("data: ".length));
      if (chunk.error) throw failure(chunk.error);
      yield chunk;
    }
  }
}
