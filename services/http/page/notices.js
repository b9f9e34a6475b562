// What went wrong, kept on screen until the person closes it. Meanwhile shortcuts are off and no row can be decided.
import { redraw } from "./dom.js";

/** A key or click that comes this soon after a notice appears was not meant for it. */
const UNSEEN_MILLISECONDS = 500;

/** Each is `{failure, title, unsaved}` or `{conflicts, overrule}`. views/notices.js draws them. */
export let notices = [];

/** False just after a notice has appeared, when none can be closed or answered yet. */
export let areSeen = true;
let timer;

export const isStopped = () => notices.length > 0;

export function raise(notice) {
  if (!notices.includes(notice)) notices = [...notices, notice];
  areSeen = false;
  clearTimeout(timer);
  timer = setTimeout(() => {
    areSeen = true;
    redraw();
  }, UNSEEN_MILLISECONDS);
  redraw();
}

/** For a failure of something other than a write. `title` names a phrase. */
export const noteFailure = (title, failure) => raise({ title, failure, unsaved: [] });

export function dismiss(...closed) {
  notices = notices.filter((notice) => !closed.includes(notice));
  redraw();
}
