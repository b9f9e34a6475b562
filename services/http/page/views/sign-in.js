import { focus, h, redraw } from "../dom.js";
import { signIn } from "../session.js";
import { say } from "../words.js";
import { bound, failureNote, field, form, labelled } from "./parts.js";

const entered = { name: "", token: "", failure: null };

async function submit() {
  entered.failure = await signIn(entered.name, entered.token).catch((failure) => failure);
  entered.token = "";
  if (entered.failure) redraw();
  else focus("main");
}

export const signInView = () =>
  h(
    "section.card.sign-in",
    h("h2", say("signIn")),
    form(
      submit,
      labelled(
        field(say("yourName"), ...bound(entered, "name"), {
          autocomplete: "username",
          maxlength: 64,
          placeholder: null,
        }),
      ),
      labelled(
        field(say("token"), ...bound(entered, "token"), {
          type: "password",
          autocomplete: "current-password",
          placeholder: null,
        }),
      ),
      h("div", { role: "alert" }, entered.failure && failureNote(entered.failure)),
      h("button.primary", say("signIn")),
    ),
  );
