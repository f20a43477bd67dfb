// The view of one turn. It is built once, and `update` brings it into line with the turn's data.

import {partsWritten, planText} from "./answering.js";
import {button, count, element, fill, marks} from "./dom.js";
import {checksOf, ruleOf, verdictOf} from "./evidence.js";
import {Prose} from "./prose.js";
import {traceOf} from "./trace.js";

/** `versions` holds the turn itself, and all that were asked in its place. */
export function turnView(turn, versions, {again, edit, editPlan, pick}) {
  const replies = [replyView(turn, "Deliberate"), turn.plain && replyView(turn, "Plain")];
  const trace = element("aside", {className: "trace", ariaLabel: "How it deliberated"});
  const same = element("p", {className: "hint same"}, "Both answers are the same. Deliberation leaves an answer alone where it finds nothing to mend.");
  const replan = button("Edit the plan", () => editPlan(turn, planText(turn)), {className: "quiet redo"});
  const goOn = button("Go on", () => again(turn, {plan: planText(turn), written: partsWritten(turn)}), {className: "quiet redo"});
  const actions = element("div", {className: "actions"},
    versions.length > 1 && versionsView(turn, versions, pick),
    goOn, replan,
    button("Answer again", () => again(turn), {className: "quiet redo", title: "With the settings as they are now"}),
    button("Edit the message", () => edit(turn), {className: "quiet redo"}));
  const view = element("article", {className: "turn"},
    messageView(turn.text),
    turn.about && element("p", {className: "hint about"}, "About ", element("bdi", {}, turn.about)),
    element("div", {className: "columns"}, replies[0].element, trace, replies[1]?.element),
    same, actions);
  let traced;

  function update() {
    for (const reply of replies) reply?.update();
    same.hidden = !(turn.plain?.finish && turn.deliberate.finish && turn.plain.text === turn.deliberate.text);
    actions.hidden = [turn.deliberate, turn.plain].some(reply => reply?.state === "working");
    replan.hidden = !planText(turn);
    goOn.hidden = replan.hidden || !partsWritten(turn).length;
    // Drawing it anew would close a draft that the reader has opened.
    const {plan, planLines, reviews, finish, state} = turn.deliberate, now = JSON.stringify([plan, planLines, reviews.length, finish, state]);
    if (now !== traced) fill(trace, traceOf(turn.deliberate, turn.planning));
    traced = now;
  }

  update();
  return {element: view, update};
}

/** A long message is folded, so that its answer starts on the screen. */
function messageView(text) {
  const said = element("p", {className: "said folded", dir: "auto"}, text);
  const unfold = button("Show the whole message", () => {
    unfold.ariaExpanded = !said.classList.toggle("folded");
    unfold.textContent = unfold.ariaExpanded === "true" ? "Fold the message" : "Show the whole message";
    if (unfold.ariaExpanded === "false") said.scrollIntoView({block: "nearest"});
  }, {className: "quiet unfold", ariaExpanded: false, hidden: true});
  new ResizeObserver(() => requestAnimationFrame(() => {
    unfold.hidden = said.classList.contains("folded") && said.scrollHeight <= said.clientHeight + 1;
  })).observe(said);
  return [said, unfold];
}

function versionsView(turn, versions, pick) {
  const at = versions.indexOf(turn);
  function step(sign, ariaLabel, other) {
    const arrow = button(sign, () => pick(other), {ariaLabel, disabled: !other});
    arrow.dataset.group = `versions ${turn.place}`;
    return arrow;
  }
  return element("span", {className: "versions hint"},
    step("‹", "Earlier version", versions[at - 1]), `${at + 1} of ${versions.length}`, step("›", "Later version", versions[at + 1]));
}

function replyView(turn, title) {
  const isPlain = title === "Plain", reply = isPlain ? turn.plain : turn.deliberate;
  const prose = new Prose(), footer = element("footer"), checks = element("div", {className: "checks"});
  const verdict = element("span", {hidden: true});
  const note = isPlain ? "the same model on its own" : turn.speaker && `as ${turn.speaker}`;
  const copy = button("Copy", async () => {
    await navigator.clipboard.writeText(reply.text);
    copy.textContent = "Copied";
  }, {onblur: () => (copy.textContent = "Copy")});
  const view = element("section", {className: `reply ${title.toLowerCase()}`, ariaLabel: `${title} answer`},
    element("header", {}, element("h2", {}, title), note && element("bdi", {className: "hint"}, note), verdict, copy),
    prose.element, checks, footer);

  function update() {
    prose.show(reply.text, reply.form);
    view.ariaBusy = reply.state === "working";
    copy.hidden = !reply.text || !navigator.clipboard;
    const found = !isPlain && verdictOf(turn);
    if (found && verdict.hidden) {
      Object.assign(verdict, {className: `verdict ${found.look}`, textContent: found.words, hidden: false});
      fill(checks, checksOf(turn));
    }
    fill(footer, isPlain && rulesOf(reply), remarksOn(reply, title));
  }

  return {element: view, update};
}

const rulesOf = ({result}) => result?.requirements.length && marks(result.requirements.map(rule => ruleOf(rule)));

function remarksOn(reply, title) {
  const line = (className, text) => element("p", {className}, text);
  const doing = reply.text ? "Writing" : title === "Plain" ? "Reading" : reply.plan ? "Drafting" : "Reading and planning";
  return [
    reply.state === "working" && (reply.progress ? progressOf(reply.progress) : line("working", `${doing}…`)),
    reply.state === "failed" && element("p", {className: "error", role: "alert"}, reply.error),
    reply.state === "stopped" && line("warning", "Stopped."),
    reply.state === "unfinished" && line("warning", "Unfinished. Another tab is writing it, or was closed while it did."),
    reply.finish === "length" && line("warning", "It was cut off at the length limit, which you can raise in Settings."),
    reply.told && element("p", {title: reply.told}, "Its prompt also stated the length limit."), // in earlier releases
    reply.dropped && line("warning", `The model's window had no room for the first ${count(reply.dropped, "exchange")}.`),
    reply.state === "done" && reply.skipped && line("warning", `It was sent without ${count(reply.skipped, "message")} that the server had refused.`),
    reply.usage && line("cost", costOf(reply)),
  ];
}

const progressOf = ({label, done, total}) =>
  element("label", {className: "working"}, `${label}: ${done} of ${total} `, element("progress", {max: total, value: done}));

function costOf({usage, result}) {
  const unseen = usage.completion_tokens_details.reasoning_tokens;
  const parts = [`${result.seconds.toFixed(1)} s`, count(usage.completion_tokens - unseen, "token")];
  return [...parts, ...(unseen ? [`${unseen.toLocaleString("en")} more on plans and drafts`] : [])].join(" · ");
}
