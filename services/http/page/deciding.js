import { channel, send } from "./api.js";
import { byId, toast } from "./dom.js";
import { say } from "./words.js";

const SKIPPED_SHOWN = 5;
const undoable = [];

export function report(outcome) {
  if (outcome.changed.length && outcome.action !== "undone") undoable.push({ channel: channel(), ...outcome });
  const { skipped } = outcome;
  const note = skipped.length ? say("skipped", skipped.length, skipped.slice(0, SKIPPED_SHOWN).join(" ")) : "";
  toast(say("done", say(`action ${outcome.action}`), outcome.changed.length) + note);
  dispatchEvent(new Event("changed"));
}

export const decide = async (action, terms, more = {}) => report(await send("POST", "/decisions", { action, terms, ...more }));

const lastUndoable = () => undoable.findLast((outcome) => outcome.channel === channel());

export const showUndo = () => (byId("undo").disabled = !lastUndoable());

/** Only this page's own actions, the latest first. Naming a few terms spares the server a scan. */
export async function undo() {
  const last = lastUndoable();
  if (!last) return;
  await decide("undo", last.changed.length > 1000 ? [] : last.changed, { at: last.at });
  undoable.splice(undoable.indexOf(last), 1);
  showUndo();
}
