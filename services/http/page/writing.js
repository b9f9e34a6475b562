// Every change goes to the server through one queue, in the order in which it was asked for.
import { request, route, SLOW } from "./api.js";
import { redraw } from "./dom.js";
import { dismiss, notices, raise } from "./notices.js";
import { place } from "./place.js";
import { ownNames, person, poll, session, summary } from "./session.js";
import { dropStep, loadStack, stackOf, stepWording } from "./undo-stack.js";
import { outcomeWording, say } from "./words.js";

export const writes = {
  pending: 0,
  /** Differs whenever a write starts or ends: what was read meanwhile may be out of date. */
  epoch: 0,
  /** The last result, as a function that words it. */
  report: null,
  /** Why the last key or click did nothing. Results do not replace it: it stays until the next key or click. */
  warning: null,
};

let queue = Promise.resolve();
let lastFailure = null;
/**
 * Set when the last action came to nothing, so that a U that was meant for it spares the action before.
 * `phrase` says why, and `newest` is the `at` of that earlier action.
 */
let nothingDone = null;

function noteNothingDone(channel, phrase) {
  nothingDone = { phrase, newest: stackOf(channel).steps.at(-1)?.at ?? 0 };
}

/** The notices of earlier tries of the same form. The person has answered them by sending it again. */
const earlierTries = (subject) => notices.filter((notice) => notice.subject === subject && notice.unsaved.length === 1);

/**
 * `send` is given a function like `request`, for routes of the channel and person of this moment. Of the options:
 * - `about` words the action, for Undo and for a notice.
 * - `goBack` restores the cursor and the ticks after a failure, and `showUndone` moves the cursor on Undo.
 * - `retry` makes the action again. It must then name its `channel`, since the person may have gone to another.
 * - `isMeant` is the promise of an action that a click began. After a double click the action is `withdrawn`.
 * After a failure, whatever waits behind it is not sent: it was asked for in the belief that this had worked.
 */
export function write(send, options = {}) {
  const { done, failed, retry, about, goBack, showUndone } = options;
  const { isMeant = true, withdrawn, isUndo, channel = place.channel } = options;
  const [step, away, failureBefore] = [{ by: person(), about, showUndone }, session.failure, lastFailure];
  let subject;
  const call = (path, { query, ...options } = {}) => {
    subject ??= JSON.stringify([channel, path, about?.()]);
    return away
      ? Promise.reject(away)
      : request(route(path, { by: step.by, ...query }, channel), { outlivesTab: true, ...options });
  };
  const attempt = async () => {
    try {
      if (lastFailure === failureBefore) return { result: await send(call) };
    } catch (failure) {
      dismiss(...earlierTries(subject ?? null));
      const isUnknown = !away && failure.isOutage;
      lastFailure = { title: isUnknown ? "notConfirmed" : "notSaved", failure, subject, unsaved: [] };
    }
    return { notice: lastFailure };
  };
  const fail = (notice) => {
    notice.unsaved.push({ about, retry, goBack });
    raise(notice);
    tell(null);
    dropStep(channel, step);
    failed?.({ mayBeSaved: notice.title === "notConfirmed" && notice.unsaved.length === 1 });
    noteNothingDone(channel, "lastFailed");
  };
  const succeed = (result) => {
    dismiss(...earlierTries(subject ?? null));
    const wasLast = stackOf(channel).steps.at(-1) === step;
    if (result?.changed?.length) {
      Object.assign(step, { at: result.at, about: about ?? stepWording(result.action, result.changed) });
    } else {
      dropStep(channel, step);
      if (wasLast && result?.changed) noteNothingDone(channel, "lastChangedNothing");
    }
    done?.(result);
  };

  if (!isUndo) stackOf(channel).steps.push(step);
  nothingDone = writes.report = null;
  writes.pending++;
  writes.epoch++;
  // A double click is answered at once. If it waited its turn in the queue, the cursor would move back seconds later.
  Promise.resolve(isMeant).then((isSingle) => {
    if (isSingle) return;
    dropStep(channel, step);
    withdrawn?.();
    noteNothingDone(channel, "lastChangedNothing");
    warn(() => say("doubleClick"));
  });
  queue = queue.then(async () => {
    const ending = (await isMeant) && (await attempt());
    writes.pending--;
    writes.epoch++;
    if (ending.notice) fail(ending.notice);
    else if (ending) succeed(ending.result);
    redraw();
    if (!writes.pending) poll();
  });
}

export const settled = () => queue;

export function tell(wording) {
  writes.report = wording;
  redraw();
}

export function warn(wording) {
  writes.warning = wording;
  redraw();
}

for (const type of ["keydown", "pointerdown"])
  addEventListener(type, () => writes.warning && warn(null), { capture: true });

/** `overrule` repeats the action on the terms in conflict, this time knowing of the other person's decision. */
export function noteConflicts(conflicts, overrule) {
  if (conflicts.length) raise({ conflicts, overrule });
}

/** The step that Undo would take back. */
export function undoable() {
  const [{ channel }, { epoch }] = [place, writes];
  const stack = stackOf(channel);
  const moment = JSON.stringify([summary()?.revision, ownNames(), epoch, stack.hasFailed && session.beats]);
  if (stack.moment !== moment && !stack.isLoading && !writes.pending && summary()) {
    stack.moment = moment;
    loadStack(channel, () => epoch === writes.epoch);
  }
  return stack.steps.at(-1);
}

function takeBack(step, channel, { isMeant, withdrawn } = {}) {
  const { steps } = stackOf(channel);
  const position = steps.indexOf(step);
  const send = async (call) =>
    step.at
      ? outcomeWording(await call("/undo", { query: { by: step.by }, body: { at: step.at }, ...SLOW }))
      : () => say("lastNotUndoable");
  const putBack = () => position >= 0 && stackOf(channel).steps.splice(position, 0, step);
  dropStep(channel, step);
  write(send, {
    channel,
    isMeant,
    isUndo: true,
    about: () => say("undoOf", step.about?.() ?? say("lastAction")),
    retry: step.at && (() => takeBack(step, channel)),
    done: tell,
    withdrawn: () => {
      if (step.at || writes.pending > 1) putBack();
      withdrawn?.();
    },
    failed: () => step.at && putBack(),
  });
}

/** Takes back the step that the button names, even one still being saved, and gives it. */
export function undo({ isShortcut = false, ...click }) {
  const [step, doubt] = [undoable(), nothingDone];
  nothingDone = null;
  if (!step) return warn(() => say(stackOf(place.channel).isKnown ? "nothingToUndo" : "undoNotReady"));
  if (isShortcut && step.at <= doubt?.newest) return warn(() => say(doubt.phrase));
  takeBack(step, place.channel, click);
  return step;
}
