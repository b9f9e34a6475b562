// Shortcuts. They act only while the focus is plainly not on anything that one types into.
import { focus, focusList, mayBeTyping, redraw } from "./dom.js";
import { filter, place } from "./place.js";
import { actionsOf, decideVisible } from "./views/list.js";
import { worklist } from "./worklist.js";
import { undo, writes } from "./writing.js";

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
  u: undo,
  n: (list) => list.reload(),
  o: (list) => {
    list.isOpen = !list.isOpen;
    focusList();
  },
  t: (list) => reach(list, "retype"),
  m: (list) => reach(list, "mend"),
  "/": (list) => {
    list.isOpen = false;
    focus("search");
  },
};

function reach(list, id) {
  list.isOpen = true;
  redraw(() => document.getElementById(id)?.focus());
}

/** Takes back one thing at a time, the most recent first. */
function stepBack(list) {
  if (writes.trouble) writes.trouble = null;
  else if (list.ticked.size) list.tick(list.chosen);
  else if (place.search) filter({ search: "" });
  else list.isOpen = false;
}

export function onKey(event) {
  const [list, { target }, key] = [worklist(), event, event.key?.toLowerCase()];
  const isComposing = event.isComposing || event.keyCode === 229;
  if (!list || isComposing || event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog")) return;
  const isTyping = mayBeTyping(target) && !(target === document.body && key?.startsWith("arrow"));
  const action = actionsOf(list).find((each) => each.key.toLowerCase() === key);
  if (key === "escape") {
    if (target.id === "search") filter({ search: "" });
    else if (!isTyping) stepBack(list);
    focusList();
  } else if (target.id === "search" && key === "arrowdown") {
    focusList();
  } else if (!isTyping && Object.hasOwn(MOVES, key)) {
    MOVES[key](list, event);
  } else if (!isTyping && action) {
    if (!event.repeat) decideVisible(list, action);
  } else if (!isTyping && Object.hasOwn(ONCE, key)) {
    if (!event.repeat) ONCE[key](list, event);
  } else {
    return;
  }
  event.preventDefault();
  redraw();
}
