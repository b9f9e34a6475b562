// The lexicon's terms, tab by tab, beside the one under the cursor.
import { request, route } from "../api.js";
import { h } from "../dom.js";
import { filter, link, place } from "../place.js";
import { read } from "../reading.js";
import { summary } from "../session.js";
import { day, KNOWN_TYPES, minute, number, say } from "../words.js";
import { closeWorklist } from "../worklist.js";
import { periodOf, sparkline } from "./charts.js";
import { termDetail } from "./detail.js";
import { decisionBar, decisionButton, listCard, openList, searchBox, standing, tabs } from "./list.js";
import { chip, menu, note, typeOptions } from "./parts.js";
import { firstRun, isFirstRun } from "./texts.js";

const COLUMNS = [["term"], ["type", "type"], ["score", "score"], ["support", "number"], ["trend", "trend"]];
/** No type has this name, which the menu shows while the chosen rows differ in type. */
const SEVERAL_TYPES = " ";
const MOST_SKIPPED = 10_000;

/** The type that has been picked in the bar, and the rows that it was picked for. */
let picked = {};

function listings() {
  const { review } = summary();
  return {
    ...(review && { queue: { state: "candidate" } }),
    // Under review, what is new is not yet active.
    newest: { state: review ? "candidate" : "active", order: "newest" },
    live: { state: "active", since: place.since },
    active: { state: "active" },
    candidate: { state: "candidate" },
    rejected: { state: "rejected" },
  };
}

/** Each decision regroups the queue, so the server is told which terms have been shown, and gives the rest. */
function queuePaging(channel, type) {
  let known;
  return {
    regroups: true,
    page: async (offset, { limit, shown }) => {
      const body = { skip: [...shown].slice(-MOST_SKIPPED) };
      const page = await request(route("/queue", { type, offset, limit }, channel), { body });
      if (!shown.size) known = { terms: new Set(page.waiting), isWhole: page.total !== null };
      return { ...page, rows: page.terms };
    },
    // Of a queue too long to rank whole, the terms that come in at its end had been waiting all along.
    arrivals: ({ waiting }) =>
      waiting
        .slice(0, known.isWhole ? Infinity : waiting.findLastIndex((term) => known.terms.has(term)) + 1)
        .filter((term) => !known.terms.has(term)),
  };
}

function sourceOf(tab) {
  const { channel, type } = place;
  const search = place.search?.trim();
  const query = { ...(search ? { state: "all", search } : listings()[tab]), type };
  const path = tab === "live" && !search ? "/went-live" : "/terms";
  const source = {
    key: JSON.stringify([channel, tab, query]),
    state: query.state,
    hasDetail: true,
    kept: ["family", "went_live"],
    id: (data) => data.term,
    fits: (data) => [data.state, "all"].includes(query.state) && (!type || data.type === type),
    page: async (offset, { limit }) => {
      source.latest = await request(route(path, { ...query, offset, limit }, channel));
      return { ...source.latest, rows: source.latest.terms };
    },
    ...(tab === "queue" && !search && queuePaging(channel, type)),
    lookUp: async (terms) =>
      (await request(route("/lookup", {}, channel), { body: { terms } })).terms.map(({ term }) => term),
    decide: (call, rows, decision) => call("/decisions", { body: { ...decision, terms: rows.map((row) => row.id) } }),
  };
  return source;
}

function whyEmpty(tab) {
  const { sizes, review } = summary();
  if (place.search?.trim() || place.type) return say("noMatches");
  if (tab === "live") return say("empty live");
  const other =
    tab !== "candidate" && tab !== "rejected" && sizes.candidate > 0
      ? review && tab !== "queue"
        ? "queue"
        : "candidate"
      : sizes.active > 0 && tab !== "active" && "active";
  return [
    h("p", say(`empty ${tab}`)),
    other && h("a.button", { href: link({ tab: other }) }, say(`see ${other}`, sizes[other])),
  ];
}

/** Each tab's count is that of the rows that it would show, so it follows the filter by type. */
const sizes = () => (place.type ? (read(route("/sizes", { type: place.type })).data ?? {}) : summary().sizes);

const firstSeen = ({ first_seen: time, on_or_before: mayBeOlder }) =>
  time && [mayBeOlder && h("abbr", { title: say("onOrBefore", day(time)) }, "≤ "), day(time)];

function sinceLine({ latest }) {
  // A year that is still being typed, such as 0020, is not asked for.
  const onchange = ({ target }) => target.validity.valid && filter({ since: target.value });
  const value = place.since || latest?.since || "";
  return h(
    "div.since",
    h("label", say("liveSince"), h("input", { type: "date", id: "since", min: "2000-01-01", value, onchange })),
    note(latest?.known_from ? say("liveKnownFrom", minute(latest.known_from)) : say("liveHelp")),
  );
}

function retyping(list) {
  const types = new Set(list.chosen.map((row) => ({ ...row.data, ...row.saving }).type ?? ""));
  const current = types.size > 1 ? SEVERAL_TYPES : ([...types][0] ?? "");
  const rows = JSON.stringify(list.chosen.map((row) => row.id));
  if (picked.rows !== rows || picked.type === current) picked = { rows };
  const type = picked.type ?? current;
  const options = typeOptions(say("byVote"), ...KNOWN_TYPES, current.trim());
  if (types.size > 1) options.push([SEVERAL_TYPES, say("severalTypes")]);
  return [
    menu(say("typeToSet"), options, type, (chosen) => (picked.type = chosen), { id: "retype" }),
    decisionButton(list, { name: "retype", fields: { type: type || null } }, { id: "set-type", off: type === current }),
  ];
}

export function termsView() {
  if (isFirstRun()) {
    closeWorklist();
    return firstRun();
  }
  const names = Object.keys(listings());
  const tab = names.includes(place.tab) ? place.tab : names[0];
  const list = openList(sourceOf(tab));
  const { source } = list;
  const isLive = tab === "live" && !place.search?.trim();
  const period = periodOf(list.rows.map((row) => row.data));
  const cells = (row) => {
    const data = { ...row.data, ...row.saving };
    return [
      h("td.term", h("span.name", { lang: "zh" }, data.term), standing(row, source.state)),
      h("td.type", chip(data.type)),
      h(
        "td.score",
        data.score > 0 && [h("progress", { value: data.score, "aria-hidden": true }), data.score.toFixed(2)],
      ),
      h("td.number", data.support > 0 && [number(data.support), h("span.narrow", say("textsUnit", data.support))]),
      h("td.trend", data.trend.length > 0 && sparkline(data.trend, period)),
      h("td.date", isLive ? h("span", { title: minute(data.went_live) }, day(data.went_live)) : firstSeen(data)),
    ];
  };
  const keys = { ...(source.regroups && { F: "keyFamily" }), T: "type", M: "keyMend" };
  return h(
    "div.workbench",
    { class: list.isCovered && "open" },
    listCard(list, {
      top: [tabs(names, tab, sizes()), isLive && sinceLine(source)],
      filters: [
        searchBox(say("searchTerms")),
        menu(say("type"), typeOptions(say("allTypes"), place.type), place.type, (type) => filter({ type }), {
          id: "type",
        }),
      ],
      columns: [...COLUMNS, [isLive ? "wentLive" : "firstSeen", "date"]],
      cells,
      whyEmpty: () => whyEmpty(tab),
      keys,
    }),
    decisionBar(list, retyping(list)),
    termDetail(list),
  );
}
