// The lexicon's terms, tab by tab, beside the one under the cursor.
import { request, route } from "../api.js";
import { h } from "../dom.js";
import { filter, link, place } from "../place.js";
import { summary } from "../session.js";
import { day, number, say } from "../words.js";
import { closeWorklist, PAGE_SIZE } from "../worklist.js";
import { periodOf, sparkline } from "./charts.js";
import { termDetail } from "./detail.js";
import { decisionBar, listCard, openList, searchBox, standing, tabs } from "./list.js";
import { chip, menu, typeOptions } from "./parts.js";
import { firstRun, isFirstRun } from "./texts.js";

const COLUMNS = [
  ["term"],
  ["type", "type"],
  ["score", "score"],
  ["support", "number"],
  ["trend", "trend"],
  ["firstSeen", "date"],
];

function listings() {
  const { review } = summary();
  return {
    ...(review && { queue: { state: "candidate" } }),
    // Under review, what is new is not yet active.
    newest: { state: review ? "candidate" : "active", order: "newest" },
    active: { state: "active" },
    candidate: { state: "candidate" },
    rejected: { state: "rejected" },
  };
}

function sourceOf(tab) {
  const { channel, type } = place;
  const search = place.search?.trim();
  const query = { ...(search ? { state: "all", search } : listings()[tab]), type };
  const isQueue = tab === "queue" && !search;
  return {
    key: JSON.stringify([channel, tab, query]),
    state: query.state,
    regroups: isQueue,
    id: (data) => data.term,
    fits: (data) => [data.state, "all"].includes(query.state) && (!type || data.type === type),
    page: async (offset) => {
      const page = await request(
        route(isQueue ? "/queue" : "/terms", { ...(isQueue ? { type } : query), offset, limit: PAGE_SIZE }, channel),
      );
      return { ...page, rows: page.terms };
    },
    lookUp: async (terms) =>
      (await request(route("/lookup", {}, channel), { body: { terms } })).terms.map(({ term }) => term),
    decide: (call, rows, decision) => call("/decisions", { body: { ...decision, terms: rows.map((row) => row.id) } }),
  };
}

function whyEmpty(tab) {
  const { sizes, review } = summary();
  if (place.search?.trim() || place.type) return say("noMatches");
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

export function termsView() {
  if (isFirstRun()) {
    closeWorklist();
    return firstRun();
  }
  const names = Object.keys(listings());
  const tab = names.includes(place.tab) ? place.tab : names[0];
  const source = sourceOf(tab);
  const list = openList(source);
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
      h(
        "td.date",
        data.first_seen && [
          data.on_or_before && h("abbr", { title: say("onOrBefore", day(data.first_seen)) }, "≤ "),
          day(data.first_seen),
        ],
      ),
    ];
  };
  const keys = { ...(source.regroups && { F: "keyFamily" }), T: "type", M: "keyMend" };
  return h(
    "div.workbench",
    { class: list.isOpen && list.current && "open" },
    listCard(list, {
      top: tabs(names, tab, summary().sizes),
      filters: [
        searchBox(say("searchTerms")),
        menu(say("type"), typeOptions(say("allTypes"), place.type), place.type, (type) => filter({ type }), {
          id: "type",
        }),
      ],
      columns: COLUMNS,
      cells,
      whyEmpty: () => whyEmpty(tab),
      keys,
    }),
    decisionBar(list),
    termDetail(list),
  );
}
