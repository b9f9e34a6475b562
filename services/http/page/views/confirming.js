// A question that must be answered before something drastic is done.
import { h, redraw } from "../dom.js";
import { say } from "../words.js";
import { act, button } from "./parts.js";

let asked = null;

const dialog = () => document.getElementById("confirm");

export function confirmFirst(question, label, proceed) {
  asked = { question, label, proceed };
  redraw(() => dialog().showModal());
}

/** A question does not outlast the view and channel that it was asked in. */
export const cancelConfirmation = () => dialog()?.close();

export function confirmation() {
  const agree = () => {
    dialog().close();
    asked.proceed();
  };
  return h(
    "dialog",
    { id: "confirm", "aria-labelledby": "question" },
    h("p", { id: "question" }, asked?.question),
    asked &&
      h(
        "div.row",
        button(say("cancel"), cancelConfirmation),
        act(asked.label, agree, { class: "no" }),
      ),
  );
}
