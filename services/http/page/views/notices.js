// The notices of failures and conflicts, and the Undo button.
import { focusList, h } from "../dom.js";
import { areSeen, dismiss, isStopped, notices } from "../notices.js";
import { say, some } from "../words.js";
import { worklist } from "../worklist.js";
import { undo, undoable } from "../writing.js";
import { act, button, failureNote } from "./parts.js";

const CONFLICTS_SHOWN = 6;
const NUDGE_MILLISECONDS = 300;

/** A button's handler that closes the notice, and then does `act`. */
const closing = (notice, act) => () => {
  dismiss(notice);
  act?.();
  focusList();
};

function conflictNote(notice) {
  const { conflicts, overrule } = notice;
  const line = ({ term, by, action }) => h("li", h("b", term), " ", say("decidedBy", by, say(`action ${action}`)));
  const others = conflicts.slice(CONFLICTS_SHOWN).map(({ term }) => term);
  const repeat = closing(notice, () => overrule(conflicts));
  return [
    h("h2", say("conflict", conflicts.length)),
    h("ul", conflicts.slice(0, CONFLICTS_SHOWN).map(line), others.length > 0 && h("li", some(others))),
    h(
      "div.row",
      button(say("keepTheirs"), closing(notice), { off: !areSeen }),
      act(say("overrule"), repeat, { class: "no overrule", off: !areSeen }),
    ),
  ];
}

function failedNote(notice) {
  const { title, failure, unsaved } = notice;
  const [first, ...later] = unsaved;
  const lines = (actions) =>
    h(
      "ul",
      actions.map(({ about }) => about && h("li", about())),
    );
  // Sending the same again mends nothing that the server has found wrong with it.
  const mayPass = failure.isOutage || failure.status >= 500 || [401, 429].includes(failure.status);
  const canRetry = first && mayPass && unsaved.every(({ retry }) => retry);
  const again = closing(notice, () => unsaved.forEach(({ retry }) => retry()));
  return [
    h("h2", say(title)),
    first?.about && lines([first]),
    failureNote(failure),
    title === "notConfirmed" && h("p", say("mayBeSaved")),
    later.length > 0 && h("div", h("p", say("dropped", later.length)), lines(later)),
    h(
      "div.row",
      button(say("close"), closing(notice), { off: !areSeen }),
      first?.goBack &&
        worklist()?.rows.some((row) => row.unsaved) &&
        !worklist().source.hasNoCursor &&
        button(say("goBack"), closing(notice, first.goBack), { off: !areSeen }),
      canRetry && act(say("retry"), again, { class: "primary retry", off: !areSeen }),
    ),
  ];
}

export const noticeBoard = () =>
  isStopped() &&
  h(
    "section.trouble",
    { id: "trouble", tabindex: 0, "aria-label": say("notices") },
    notices.map((notice) => h("div", notice.conflicts ? conflictNote(notice) : failedNote(notice))),
    worklist() && h("p.note", say("stoppedHelp"), h("kbd", "Esc")),
  );

/** Draws the eye to the notices, when a key has been ignored because of them. */
export const nudge = () =>
  document.getElementById("trouble")?.animate({ outline: ["6px solid var(--danger)", "0 solid"] }, NUDGE_MILLISECONDS);

/** Undo also returns the cursor to what it takes back. After a reload, only the row's name is known. */
export function undoAndGoBack(options) {
  const step = undo({ ...options, withdrawn: worklist()?.wayBack() });
  if (!step || step.showUndone?.()) return;
  const row = worklist()?.rows.find(({ name }) => name === step.names?.[0]);
  if (row) worklist().moveTo(row.id);
}

export function undoButton() {
  const step = undoable();
  const what = step && (step.about?.() ?? say("lastAction"));
  const hasShortcut = worklist() && !worklist().source.hasNoCursor;
  return act(
    [h("span", say("undo")), h("small.next-undo", what), hasShortcut && h("kbd", "U")],
    (isMeant) => undoAndGoBack({ isMeant }),
    { atOnce: true, id: "undo", title: what, off: !step || isStopped() },
  );
}
