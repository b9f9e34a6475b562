// Shortcuts. They act only while the focus is plainly not on anything that one types into.
import { focus, focusList, mayBeTyping, redraw } from "./dom.js";
import { areSeen, dismiss, isStopped, notices } from "./notices.js";
import { filter, isDetailOpen, place, showDetail } from "./place.js";
import { needsSignIn } from "./session.js";
import { actionsOf, decideVisible } from "./views/list.js";
import { nudge, undoAndGoBack } from "./views/notices.js";
import { worklist } from "./worklist.js";

const move = (step) => (list, event) => {
  list.move(step, { mayTurn: !event.repeat });
  focusList();
};

const MOVES = { j: move(1), k: move(-1), arrowdown: move(1), arrowup: move(-1) };
const ONCE = {
  arrowright: (list) => list.nextPage(),
  arrowleft: (list) => list.previousPage(),
  x: (list, event) => list.tick(event.shiftKey ? list.rows : list.rows.filter((row) => row === list.current)),
  f: (list) => list.tick(list.familyOf(list.current)),
  u: () => undoAndGoBack({ isShortcut: true }),
  n: (list) => list.showWaiting(),
  o: (list) => {
    showDetail(Boolean(list.source.hasDetail && list.current) && !isDetailOpen());
    focusList();
  },
  t: () => document.getElementById("retype")?.focus(),
  m: (list) => {
    showDetail(Boolean(list.source.hasDetail && list.current));
    redraw(() => document.getElementById("mend")?.focus());
  },
  "/": () => {
    showDetail(false);
    focus("search");
  },
};

/** Takes back one thing at a time. When the search goes, the cursor stays on the row that it found. */
function stepBack(list) {
  if (list.isCovered) showDetail(false);
  else if (list.ticked.size) list.tick(list.chosen);
  else if (place.search) filter({ search: "", term: list.cursor });
}

function onEscape(list, event) {
  // It only leaves a field. The rows that a search has found stay, since the next key is meant for them.
  if (mayBeTyping(event.target) && event.target !== document.body) return focusList();
  if (event.repeat) return;
  if (isStopped() && !areSeen) return nudge();
  if (isStopped()) dismiss(...notices);
  else stepBack(list);
  focusList();
}

function shortcutOf(list, key, event) {
  if (Object.hasOwn(MOVES, key)) return MOVES[key];
  const action = actionsOf(list).find((each) => each.key.toLowerCase() === key);
  const once = action ? () => decideVisible(list, action) : Object.hasOwn(ONCE, key) && ONCE[key];
  return once && event.repeat ? () => {} : once;
}

export function onKey(event) {
  const [{ target }, key] = [event, event.key?.toLowerCase()];
  const isComposing = event.isComposing || event.keyCode === 229;
  if (isComposing || event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog")) return;
  // Notices wait behind the form for signing in, and must not be closed unseen.
  if (needsSignIn()) return;
  const list = !worklist()?.source.hasNoCursor && worklist();
  const isTyping = mayBeTyping(target) && !(target === document.body && key?.startsWith("arrow"));
  const shortcut = list && !isTyping && shortcutOf(list, key, event);
  if (key === "escape" && (list || isStopped())) onEscape(list, event);
  else if (list && target.id === "search" && key === "arrowdown") focusList();
  else if (shortcut && isStopped()) nudge();
  else if (shortcut) shortcut(list, event);
  else return;
  event.preventDefault();
  redraw();
}
