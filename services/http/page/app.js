// The frame around every view: who and where one is, whether the server answers, and what came of the last action.
import { focus, h, mount, redraw } from "./dom.js";
import { onKey } from "./keys.js";
import { noteFailure } from "./notices.js";
import { link, onArrival, place, viewLink } from "./place.js";
import { forgetUnread } from "./reading.js";
import { needsSignIn, person, poll, rename, session, signOut, summary } from "./session.js";
import { activityView } from "./views/activity.js";
import { aliasesView } from "./views/aliases.js";
import { cancelConfirmation, confirmation } from "./views/confirming.js";
import { correctionsView } from "./views/corrections.js";
import { dictionaryView } from "./views/dictionary.js";
import { noticeBoard, undoButton } from "./views/notices.js";
import { button, empty, failureNote, menu } from "./views/parts.js";
import { productsView } from "./views/products.js";
import { releasesView } from "./views/releases.js";
import { searchView } from "./views/search.js";
import { signInView } from "./views/sign-in.js";
import { termsView } from "./views/terms.js";
import { textsView } from "./views/texts.js";
import { trendsView } from "./views/trends.js";
import { failureWording, language, say, switchLanguage } from "./words.js";
import { closeWorklist } from "./worklist.js";
import { settled, writes } from "./writing.js";

const VIEWS = {
  terms: termsView,
  products: productsView,
  trends: trendsView,
  aliases: aliasesView,
  corrections: correctionsView,
  search: searchView,
  releases: releasesView,
  dictionary: dictionaryView,
  texts: textsView,
  activity: activityView,
};

const viewName = () => (Object.hasOwn(VIEWS, place.view) ? place.view : "terms");
const isAway = () => Boolean(session.failure) && ![401, 404, 422].includes(session.failure.status);

function account() {
  const { user, can_sign_out: canSignOut } = session.server;
  const leave = () =>
    settled()
      .then(signOut)
      .catch((failure) => noteFailure("notSignedOut", failure));
  if (user) return h("span.account", h("b", user), canSignOut && button(say("signOut"), leave));
  const onchange = ({ target }) => {
    rename(target.value);
    target.value = person();
  };
  return h(
    "label.account",
    h("span.wide", say("yourName")),
    h("input", { id: "person", value: person(), maxlength: 64, "aria-label": say("yourName"), onchange }),
  );
}

function header() {
  const isIn = session.server && !needsSignIn();
  const channels = isIn && [...new Set([...session.server.channels, place.channel])].map((name) => [name, name]);
  const tab = (view) =>
    h("a", { href: viewLink(view), "aria-current": view === viewName() && "page" }, say(`view ${view}`));
  return h(
    "header",
    h("h1", h("img", { src: "page/icon.svg", alt: "" }), h("span", "shengci")),
    isIn &&
      menu(say("channel"), channels, place.channel, (channel) => (location.hash = link({ channel })), {
        id: "channel",
      }),
    isIn && h("nav", { "aria-label": say("views") }, Object.keys(VIEWS).map(tab)),
    h(
      "span.connection",
      { id: "connection", class: isAway() && "away" },
      isAway() ? say("away") : isIn && !session.failure && say("live"),
    ),
    isIn && account(),
    button(say("otherLanguage"), switchLanguage, { id: "language", class: "quiet" }),
  );
}

function content() {
  const isLost = summary() && summary().lineage.lost_version > summary().lineage.accepted_version;
  if (needsSignIn() || isLost) closeWorklist();
  if (needsSignIn()) return signInView();
  if (isLost) return empty(failureNote({ code: "lexicon_lost" }));
  if (summary()) return VIEWS[viewName()]();
  if (!session.failure) return empty(say("loading"));
  return empty(isAway() ? failureWording(session.failure) : say("noChannel", place.channel));
}

function footer() {
  const since = session.heard?.toLocaleTimeString("en-GB");
  const report = writes.warning?.() ?? (writes.pending ? say("saving") : writes.report?.());
  return h(
    "footer",
    { class: isAway() && "away" },
    h(
      "p",
      { id: "status", role: "status", class: writes.warning && "warned" },
      isAway() ? [failureWording(session.failure), since && say("asOf", since)] : report,
    ),
    undoButton(),
  );
}

function page() {
  // Even setting the same language makes a browser work out every style again.
  if (document.documentElement.lang !== language()) document.documentElement.lang = language();
  document.title = `${say(`view ${viewName()}`)} · ${place.channel || "生词"} · shengci`;
  const parts = [
    header(),
    h(
      "main",
      { key: `${place.channel}/${viewName()}`, id: "main", tabindex: -1, class: isAway() && "stale" },
      content(),
    ),
    h("div", { role: "alert" }, !needsSignIn() && noticeBoard()),
    summary() && !needsSignIn() && footer(),
    !needsSignIn() && confirmation(),
  ];
  forgetUnread();
  return parts;
}

let { channel } = place;

onArrival(() => {
  cancelConfirmation();
  closeWorklist();
  if (!summary() || channel !== place.channel) {
    writes.report = null;
    poll();
  }
  ({ channel } = place);
  // Someone who is typing a channel's name in its menu must not be handed the shortcuts.
  if (document.activeElement.id !== "channel") focus("main");
});
addEventListener("keydown", onKey);
addEventListener("focusin", () => redraw());
addEventListener("beforeunload", (event) => writes.pending && event.preventDefault());
document.addEventListener("visibilitychange", () => document.hidden || poll());

mount(page);
poll().then(() => document.activeElement === document.body && focus("main"));
