// Gets the two answers of a turn. It changes plain data, and says when it has.

import {call, chatChunks} from "./api.js";
import {characterOf, requestFields} from "./settings.js";

/** The turn, and a function that answers it. Throws if the settings cannot be sent. */
export function prepareTurn(text, earlier, given) {
  const settings = structuredClone(given), fields = requestFields(settings), character = characterOf(settings);
  const reply = () => ({state: "working", text: "", form: settings.form, plan: null, reviews: [], dropped: 0});
  const turn = {text, deliberate: reply(), plain: settings.compare ? reply() : null};
  // Both sides get the same history, so that each turn compares like with like.
  const exchanges = earlier.filter(({deliberate}) => deliberate.text).map(({text, deliberate}) =>
    [{role: "user", content: text}, {role: "assistant", content: deliberate.text}]);

  function body(reply, content) {
    const messages = [
      {role: "system", content: settings.system.trim()},
      {role: "assistant", content: reply.dropped ? "" : character?.greeting},
      ...exchanges.slice(reply.dropped).flat(),
      {role: "user", content},
    ].filter(message => message.content);
    const deliberate = {...fields.deliberate, plain: reply === turn.plain, events: true};
    return {...fields, messages, deliberate, stream: true, stream_options: {include_usage: true}};
  }

  async function wording(reply, signal) {
    const isTold = reply === turn.plain && settings.told && fields.max_tokens && settings.form === "text" && !character;
    if (!isTold) return text;
    const told = await call("page/told", {text, max_tokens: fields.max_tokens}, signal);
    reply.told = told.text.slice(text.length).trim();
    return told.text;
  }

  async function follow(reply, content, signal, changed) {
    try {
      for await (const chunk of chatChunks(body(reply, content), signal)) {
        take(reply, chunk);
        changed();
      }
    } catch (error) {
      const left = exchanges.length - reply.dropped;
      if (error.code !== "context_length_exceeded" || reply.text || !left) throw error;
      Object.assign(reply, {dropped: reply.dropped + Math.ceil(left / 2), plan: null, reviews: []});
      await follow(reply, content, signal, changed);
    }
  }

  async function write(reply, signal, changed) {
    try {
      await follow(reply, await wording(reply, signal), signal, changed);
      reply.state = "done";
    } catch (error) {
      Object.assign(reply, signal.aborted ? {state: "stopped"} : {state: "failed", error: error.message});
    }
    changed();
  }

  const answer = (signal, changed) =>
    Promise.all([turn.deliberate, turn.plain].filter(Boolean).map(reply => write(reply, signal, changed)));
  return {turn, answer};
}

function take(reply, {choices: [choice], usage}) {
  if (usage) reply.usage = usage;
  if (!choice) return;
  reply.text += choice.delta.content ?? "";
  const event = choice.deliberate_event;
  if (event) reply.plan = event.plan;
  if (event?.type === "planned") reply.planSource = event.source;
  if (event?.type === "reviewed") reply.reviews.push(event);
  if (choice.finish_reason) Object.assign(reply, {finish: choice.finish_reason, result: choice.deliberate});
}
