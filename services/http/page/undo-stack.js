// A copy of the top of the person's undo stack, with the writes that are still on their way on top of it.
// So the page can name what Undo takes back at the moment it is pressed, however slow the server is.
import { request, route } from "./api.js";
import { redraw } from "./dom.js";
import { ownNames } from "./session.js";
import { say, some } from "./words.js";

const NAMED = 2;

/** By channel. Each step is `{by, at, about, showUndone}`, the latest last. It has no `at` until it is saved. */
const stacks = new Map();

export const stackOf = (channel) => stacks.get(channel) ?? stacks.set(channel, { steps: [] }).get(channel);

export function dropStep(channel, step) {
  stackOf(channel).steps = stackOf(channel).steps.filter((each) => each !== step);
}

/** The count comes first, since a narrow button cuts off the end. */
export const stepWording =
  (action, names, count = names.length) =>
  () =>
    count > NAMED
      ? say("doneMany", say(`action ${action}`), count, some(names.slice(0, NAMED)))
      : say("done", say(`action ${action}`), some(names));

async function stepsBy(by, channel) {
  const { last, earlier } = await request(route("/undo", { by }, channel));
  return [last, ...earlier]
    .filter(Boolean)
    .map(({ action, at, terms, count }) => ({ by, at, names: terms, about: stepWording(action, terms, count) }));
}

/** Reads the stack again. The reply is dropped unless `isCurrent()` still holds when it comes. */
export async function loadStack(channel, isCurrent) {
  const stack = stackOf(channel);
  stack.isLoading = true;
  const found = await Promise.all(ownNames().map((by) => stepsBy(by, channel))).catch(() => null);
  if (found && isCurrent()) {
    const withWayBack = (step) => ({ ...step, showUndone: stack.steps.find(({ at }) => at === step.at)?.showUndone });
    stack.steps = found
      .flat()
      .sort((a, b) => a.at - b.at)
      .map(withWayBack);
    stack.isKnown = true;
  }
  Object.assign(stack, { isLoading: false, hasFailed: !found });
  redraw();
}
