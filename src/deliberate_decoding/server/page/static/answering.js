// Gets the two answers of a turn. It changes plain data, and says when it has.

import {call, chatChunks} from "./api.js";
import {addExcerpts} from "./quotes.js";
import {characterOf, openingOf, requestFields} from "./settings.js";

// The plain side would read all of a longer document, which holds a CPU up for minutes.
const LONGEST_COMPARED = 16_000;
const WRITING = "Writing";
const isOverflow = error => error.code === "context_length_exceeded";
// An error in mid-stream has no status, so its type must tell.
const isRefusal = error => isOverflow(error) || (error.status ? [400, 413].includes(error.status) : error.type === "invalid_request_error");

/**
 * The turn, and a function that answers it. Throws if the settings cannot be sent.
 * `planning` may hold `plan_only`, or a `plan` and the parts of it that are `written`.
 */
export function prepareTurn(text, earlier, given, planning) {
  const settings = structuredClone(given), fields = requestFields(settings), character = characterOf(settings);
  const reply = () => ({state: "working", form: settings.form, dropped: 0, ...unbegun()});
  const isCompared = settings.compare && !planning && (settings.attached?.text.length ?? 0) <= LONGEST_COMPARED;
  // A turn keeps who spoke in it, and the first keeps who opened the conversation, whatever is chosen later.
  const opening = openingOf(earlier[0], settings), cast = {speaker: character?.name, ...(!earlier.length && {opening})};
  const turn = {text, ...cast, about: settings.attached?.name, planning, deliberate: reply(), plain: isCompared ? reply() : null};
  // Both sides get the same history, so that each turn compares like with like. It holds unanswered messages too.
  const all = earlier.map(({text, deliberate}) => ({text, answer: deliberate.text, refused: deliberate.refused}));
  const accepted = all.filter(({refused}) => !refused);
  const exchanges = reply => (reply.skipped ? accepted : all).slice(reply.dropped);

  function body(reply) {
    const messages = [
      {role: "system", content: settings.system.trim()},
      {role: "assistant", content: reply.dropped ? "" : opening?.greeting},
      ...exchanges(reply).flatMap(({text, answer}) => [{role: "user", content: text}, {role: "assistant", content: answer}]),
      {role: "user", content: text},
    ].filter(message => message.content);
    const deliberate = {...fields.deliberate, ...planning, plain: reply === turn.plain, events: true};
    return {...fields, messages, deliberate, stream: true, stream_options: {include_usage: true}};
  }

  async function follow(reply, signal, changed) {
    try {
      const sent = body(reply);
      for await (const chunk of chatChunks(sent, signal)) {
        addExcerpts(chunk.choices[0]?.deliberate?.evidence ?? [], sent);
        take(reply, chunk);
        changed();
      }
    } catch (error) {
      if (reply.text || !isRefusal(error)) throw error;
      const left = exchanges(reply).length;
      // A message that was refused before may be the cause again, and would then block the conversation for good.
      if (!reply.skipped && accepted.length < all.length) reply.skipped = all.length - accepted.length;
      else if (isOverflow(error) && left) reply.dropped += Math.ceil(left / 2);
      else throw Object.assign(error, {refused: true});
      Object.assign(reply, unbegun());
      changed();
      await follow(reply, signal, changed);
    }
  }

  async function write(reply, signal, changed) {
    try {
      if (fields.response_format) await call("page/schema", {given: fields.response_format.json_schema.schema}, signal);
      await follow(reply, signal, changed);
      reply.state = "done";
    } catch (error) {
      Object.assign(reply, signal.aborted ? {state: "stopped"} : {state: "failed", error: error.message, refused: error.refused});
    }
    changed();
  }

  const answer = (signal, changed) =>
    Promise.all([turn.deliberate, turn.plain].filter(Boolean).map(reply => write(reply, signal, changed)));
  return {turn, answer};
}

/** All that `take` can set before a request is refused. */
const unbegun = () => ({text: "", plan: null, planSource: null, planNotes: null, planLines: null, progress: null, partEnds: [], reviews: []});

function take(reply, {choices: [choice], usage}) {
  if (usage) reply.usage = usage;
  if (!choice) return;
  reply.text += choice.delta.content ?? "";
  const event = choice.deliberate_event;
  if (event?.plan) reply.plan = event.plan;
  if (event?.type === "planning") reply.planLines = [...(reply.planLines ?? []), event.line];
  if (event?.type === "planned") Object.assign(reply, {planSource: event.source, planNotes: event.notes});
  if (event?.type === "progress") reply.progress = event;
  else if (reply.progress?.label !== WRITING) reply.progress = null;
  if (event?.label === WRITING) reply.partEnds = [...(reply.partEnds ?? []), reply.text.length];
  if (event?.type === "reviewed") reply.reviews.push(event);
  if (choice.finish_reason) Object.assign(reply, {finish: choice.finish_reason, result: choice.deliberate});
}

/** As the user edits it. Null for a plan that is not of this answer's own. */
export function planText({planning, deliberate: {plan, planSource, planNotes, form, text}}) {
  if (planning) return planning.plan ?? text;
  if (planSource !== "model" || form !== "text") return null;
  return [planNotes, ...plan.map((step, at) => `${at + 1}. ${step}`)].filter(Boolean).join("\n");
}

/** The finished parts of a long text that broke off. */
export function partsWritten({planning, deliberate: {state, text, partEnds = []}}) {
  if (["working", "done"].includes(state)) return [];
  const parts = partEnds.slice(1).map((end, at) => text.slice(partEnds[at], end)).filter(part => part.trim());
  return [...(planning?.written ?? []), ...parts];
}
