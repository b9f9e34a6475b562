// Who changed what, an action to a line.
import { route, SLOW } from "../api.js";
import { h } from "../dom.js";
import { filter, link, place, termLink } from "../place.js";
import { read } from "../reading.js";
import { minute, say } from "../words.js";
import { button, draft, empty, field, loaded, menu, note, staleNotice } from "./parts.js";

const ACTIONS = [
  "approved",
  "rejected",
  "added",
  "retyped",
  "merged",
  "reinstated",
  "corrected",
  "withdrawn",
  "imported",
  "undone",
  "rolled_back",
  "restored",
  "promoted",
  "retracted",
  "respelled",
];
const TERMS_SHOWN = 12;
const TYPING_MILLISECONDS = 200;

function linkTo(label, subject, action) {
  if (subject === "terms") return termLink(label);
  if (subject === "aliases") return link({ view: "aliases", search: label.split(" = ")[0], term: label });
  if (subject === "corrections") return link({ view: "corrections", search: label });
  const isHidden = action === "rejected" || label.includes(" → ");
  return link({
    view: "products",
    tab: isHidden && "decided",
    search: [...label.split(" → ")[0]].slice(0, 64).join(""),
  });
}

function changes({ action, subject, count, terms }, version) {
  const opened = draft("activity", new Set());
  const key = `${version} ${action} ${subject}`;
  const shown = opened.has(key) ? terms : terms.slice(0, TERMS_SHOWN);
  return h(
    "div.changes",
    h(
      "span.standing",
      { class: `did-${action}` },
      say(`action ${action}`),
      count > 1 && ` ${say("count", count)}`,
      subject !== "terms" && h("small.subject", say(`subject ${subject}`)),
    ),
    h(
      "span.terms",
      shown.map((term) => h("a", { href: linkTo(term, subject, action), lang: "zh" }, term)),
      shown.length < terms.length
        ? button(say("more", count - shown.length), () => opened.add(key), { class: "quiet" })
        : count > shown.length && h("small", say("more", count - shown.length)),
    ),
  );
}

const line = ({ by, ts, version, parts }) =>
  h(
    "li",
    { key: version },
    h(
      "div.who",
      by ? h("a", { href: link({ by }) }, by) : h("span", say("miner")),
      h("time", by ? minute(ts) : say("windowTo", minute(ts))),
    ),
    h(
      "div",
      parts.map((part) => changes(part, version)),
    ),
  );

export function activityView() {
  const { by, action, holding, before, who } = place;
  const narrow = (name) => (value) => filter({ [name]: value, before: "" });
  const query = { by: by?.trim(), action, search: holding?.trim(), before, who };
  const reading = read(route("/actions", query), {
    follows: "nothing",
    delay: by || holding ? TYPING_MILLISECONDS : 0,
    ...SLOW,
  });
  if (reading.isStale && !reading.data.actions.length && !reading.isLoading) reading.reload();
  const show = ({ actions, next, kept }) => [
    query.search && actions.length > 0 && note(say("onlyMatching", query.search)),
    actions.length
      ? h("ol.timeline", { id: "activity" }, actions.map(line))
      : empty(say(by || action || holding || who ? "noMatches" : "noActivity")),
    kept && !next && note(say("logIsFull", kept)),
    h(
      "div.row.paging",
      before && h("a.button", { href: link({ ...place, before: "" }) }, say("newestActivity")),
      next && h("a.button", { href: link({ ...place, before: next }) }, say("olderActivity")),
    ),
  ];
  return h(
    "div.sheet",
    h(
      "div.toolbar",
      menu(
        say("who"),
        [
          ["", say("everyone")],
          ["people", say("people")],
          ["miner", say("miner")],
        ],
        who,
        narrow("who"),
      ),
      menu(
        say("action"),
        [["", say("allActions")], ...ACTIONS.map((each) => [each, say(`action ${each}`)])],
        action,
        narrow("action"),
      ),
      field(say("byPerson"), by, narrow("by"), { type: "search", maxlength: 64 }),
      field(say("byTerm"), holding, narrow("holding"), { type: "search", maxlength: 64 }),
      staleNotice(reading),
    ),
    h("section.card", { key: before }, loaded(reading, show)),
  );
}
