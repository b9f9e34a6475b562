// Releases: making, pinning and deleting them, comparing any two in full, and their effect on queries.
import { route, SLOW } from "../api.js";
import { h } from "../dom.js";
import { amend, filter, offset, place, termLink } from "../place.js";
import { read } from "../reading.js";
import { minute, number, outcomeWording, say, typeName } from "../words.js";
import { tell, write } from "../writing.js";
import { confirmFirst } from "./confirming.js";
import { countFirst } from "./counting.js";
import {
  act,
  button,
  card,
  chip,
  draft,
  empty,
  facts,
  field,
  form,
  loaded,
  menu,
  note,
  offsetPager,
  staleNotice,
  table,
} from "./parts.js";
import { heldTable, readDelivery } from "./search.js";

const DIFFERENCES_AT_ONCE = 500;
const MAX_EFFECTS = 1000;
const EFFECTS_AT_ONCE = 50;
const SIGNS = { added: "+", removed: "−", retyped: "~", changed: "~" };

const path = (name, rest = "") => `/releases/${encodeURIComponent(name)}${rest}`;

const change = (target, options, wording, then) =>
  write((call) => call(target, { ...options, ...SLOW }), {
    done: (reply) => {
      tell(wording ?? outcomeWording(reply));
      then?.();
    },
  });

function creating() {
  const entered = draft("release", { name: "" });
  const name = entered.name.trim();
  const create = () =>
    name &&
    change(
      "/releases",
      { body: { name } },
      () => say("released", name),
      () => (entered.name = ""),
    );
  return form(
    create,
    field(say("releaseName"), entered.name, (text) => (entered.name = text), { id: "release-name", maxlength: 64 }),
    act(say("createRelease"), create, { class: "primary", off: !name }),
  );
}

function releaseLine({ name, terms, by, ts, pinned }, hasEngine) {
  const pin = () =>
    change("/pin", { method: "PUT", body: { release: pinned ? null : name } }, () =>
      say(pinned ? "unpinned" : "pinnedTo", name),
    );
  const pinning = ({ added, removed }) => say("confirmPin", name, added, removed);
  const remove = () =>
    change(
      path(name),
      { method: "DELETE" },
      () => say("deleted", name),
      () => [place.compare, place.to, place.effect].includes(name) && filter({ compare: "", to: "", effect: "" }),
    );
  return h(
    "li",
    { key: name, "aria-current": name === (place.compare || place.effect) },
    h("div.row", h("b.name", name), pinned && h("span.chip.tint-product", say("pinned"))),
    note(say("releaseFacts", terms, by, minute(ts))),
    h(
      "div.row",
      button(say("compare"), () => filter({ compare: name, to: "", change: "", effect: "" })),
      hasEngine && button(say("effect"), () => filter({ effect: name, compare: "", list: "" })),
      pinned
        ? act(say("unpin"), pin)
        : button(say("pin"), () => countFirst(route("/delivery/change", { release: name }), pinning, say("pin"), pin)),
      button(say("delete"), () => confirmFirst(say("confirmDelete", name), say("delete"), remove), {
        class: "quiet",
        off: pinned,
      }),
    ),
  );
}

const sum = (counts) => Object.values(counts).reduce((all, count) => all + count, 0);

function difference({ term, change, type, subject, was }) {
  const label = `${SIGNS[change]} ${term}`;
  const other = was === term ? say(subject === "terms" ? "typeSettled" : "scopeChanged") : say("was", was);
  return h(
    "li",
    { class: change },
    subject === "terms" ? h("a", { href: termLink(term), lang: "zh" }, label) : h("span", { lang: "zh" }, label),
    change === "retyped" && [chip(type), h("small", say("was", was ? typeName(was) : say("untyped")))],
    change === "changed" && h("small", other),
  );
}

const rollingBack =
  (name) =>
  ({ subjects }) => [
    say("confirmRollBack", name),
    Object.entries(subjects).map(([subject, counts]) => {
      const changes = Object.entries(counts).map(([change, count]) => say(`rollback ${change}`, count));
      return h("b.counted", say("done", say(`subject ${subject}`), changes.join(say("comma"))));
    }),
    h("small.counted", say("rollBackHelp")),
  ];

function comparison(releases) {
  const { compare: name, to } = place;
  const reading = read(
    route(path(name, "/diff"), { to, change: place.change, offset: offset(), limit: DIFFERENCES_AT_ONCE }),
    { follows: "nothing", ...SLOW },
  );
  const others = releases.filter((release) => release.name !== name).map((release) => [release.name, release.name]);
  const show = ({ differences, total, counts, subjects }) => {
    const all = sum(counts);
    if (!all) return empty(say("noDifference"));
    const kind = (each, count) =>
      button([say(`change ${each || "all"}`), h("small", number(count))], () => filter({ change: each }), {
        "aria-pressed": each === (place.change ?? ""),
      });
    const rollBack = () => change(path(name, "/rollback"), { method: "POST" }, null, reading.reload);
    const ask = () =>
      countFirst(route(path(name, "/diff"), { limit: 1 }), rollingBack(name), say("rollBack"), rollBack);
    return [
      h(
        "div.toolbar",
        h(
          "div.row",
          kind("", all),
          Object.keys(SIGNS).map((each) => kind(each, counts[each] ?? 0)),
        ),
        offsetPager(differences.length, total, DIFFERENCES_AT_ONCE),
        !to && button(say("rollBack"), ask, { class: "no" }),
      ),
      [...Map.groupBy(differences, (row) => row.subject)].map(([subject, rows]) =>
        h(
          "div",
          h(
            "h3",
            say(`subject ${subject}`),
            " ",
            number(place.change ? subjects[subject][place.change] : sum(subjects[subject])),
          ),
          h("ul.differences", { class: subject !== "terms" && "long" }, rows.map(difference)),
        ),
      ),
    ];
  };
  return card(
    say("comparing", name),
    h(
      "div.toolbar",
      menu(say("compareWith"), [["", say("liveLexicon")], ...others], to, (other) => filter({ to: other })),
      !to && staleNotice(reading),
    ),
    h("div", { id: "difference" }, loaded(reading, show)),
  );
}

const shift = ({ query, before, after, gained, lost }) => [
  h("span", { lang: "zh" }, query),
  h("span.figure", `${number(before)} → ${number(after)}`),
  gained > 0 && h("span.figure.added", `+${number(gained)}`),
  lost > 0 && h("span.figure.removed", `−${number(lost)}`),
];

function effectReport(run) {
  const chosen = place.list === "harmful" ? "harmful" : "queries";
  const shown = run[chosen].slice(offset(), offset() + EFFECTS_AT_ONCE);
  const choice = (list) =>
    button(
      [say(`list ${list}`), h("small", number(run[list].length), run[list].length === MAX_EFFECTS && "+")],
      () => filter({ list }),
      { "aria-pressed": list === chosen },
    );
  const rows = () =>
    chosen === "harmful"
      ? heldTable(shown)
      : table([say("query"), say("hits"), say("gained"), say("lost")], shown.map(shift));
  return [
    facts(
      [say("wordsChanged"), `+${number(run.added)} −${number(run.removed)}`],
      [say("toReindex"), `${number(run.reindexed)} / ${number(run.documents)}`],
      [say("queriesChecked"), run.queries_checked],
      [say("queriesGaining"), run.queries_gaining],
      [say("queriesLosing"), run.queries_losing],
      [say("queriesLosingAll"), run.queries_losing_all],
    ),
    h(
      "div.toolbar",
      h("div.row", ["queries", "harmful"].map(choice)),
      offsetPager(shown.length, run[chosen].length, EFFECTS_AT_ONCE),
    ),
    note(say(`about ${chosen}`), run[chosen].length === MAX_EFFECTS && ` ${say("onlyWorst", MAX_EFFECTS)}`),
    shown.length ? rows() : empty(say("noMatches")),
  ];
}

/** While the nodes load other words than the check starts from, its figures would be wrong. */
function effect(delivery) {
  const check = () =>
    read(route("/delivery/check", { release: place.effect, limit: MAX_EFFECTS }), { follows: "nothing", ...SLOW });
  const show = ({ phase }) => (phase === "waiting" ? empty(say("effectWaits")) : loaded(check(), effectReport));
  return card(
    say("effectOf", place.effect),
    note(say("effectHelp")),
    h("div", { id: "effect" }, loaded(delivery, show)),
  );
}

export function releasesView() {
  const reading = read(route("/releases"));
  const delivery = readDelivery();
  const hasEngine = Boolean(delivery.data?.phase);
  const show = (releases) =>
    releases.length
      ? h(
          "ul.release-list",
          { id: "releases" },
          releases.toReversed().map((release) => releaseLine(release, hasEngine)),
        )
      : empty(say("noReleases"));
  const chosen = place.effect ? effect(delivery) : place.compare && comparison(reading.data ?? []);
  return h(
    "div.sheet",
    h(
      "div.columns.sided",
      { class: chosen && "open" },
      card(say("view releases"), note(say("releaseHelp")), creating(), loaded(reading, show)),
      h(
        "div",
        chosen && button(say("back"), () => amend({ compare: "", effect: "", from: "" }), { class: "narrow quiet" }),
        chosen || h("section.card.wide", empty(say("chooseRelease"))),
      ),
    ),
  );
}
