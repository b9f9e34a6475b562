// Pairs of names for one thing.
import { request, route } from "../api.js";
import { h } from "../dom.js";
import { place } from "../place.js";
import { summary } from "../session.js";
import { outcomeWording, say } from "../words.js";
import { PAGE_SIZE } from "../worklist.js";
import { noteConflicts, tell, write } from "../writing.js";
import { decisionBar, listCard, openList, searchBox, standing, tabs } from "./list.js";
import { act, bound, chip, draft, field, form, note } from "./parts.js";

const TABS = ["active", "candidate", "rejected"];
const JOINT = " = ";
const ARROW = " → ";
const MOST_TEXTS_COUNTED = 64;

function sourceOf(tab) {
  const { channel } = place;
  const search = place.search?.trim();
  const query = search ? { state: "all", search } : { state: tab };
  return {
    key: JSON.stringify([channel, "aliases", query]),
    state: query.state,
    id: (data) => data.names.join(JOINT),
    fits: (data) => [data.state, "all"].includes(query.state),
    page: async (offset) => {
      const { aliases, total } = await request(route("/aliases", { ...query, offset, limit: PAGE_SIZE }, channel));
      return { rows: aliases, total, next: offset + PAGE_SIZE < total ? offset + PAGE_SIZE : null };
    },
    lookUp: async (aliases) => (await request(route("/lookup", {}, channel), { body: { aliases } })).aliases,
    decide: (call, rows, decision) =>
      call("/aliases", { body: { ...decision, aliases: rows.map((row) => row.data.names) } }),
  };
}

function adding() {
  const { channel } = place;
  const entered = draft("alias", { names: ["", ""] });
  const name = (at) => field(say(at ? "otherName" : "oneName"), ...bound(entered.names, at), { maxlength: 64 });
  const add = (names = entered.names.map((each) => each.trim()), seen = 0) =>
    write(
      (call) => call("/aliases", { body: { action: "add", aliases: [names], seen: { [names.join(JOINT)]: seen } } }),
      {
        channel,
        done: (outcome) => {
          if (entered.names.every((each, at) => each.trim() === names[at])) entered.names = ["", ""];
          tell(outcomeWording(outcome));
          noteConflicts(outcome.conflicts, ([{ at }]) => add(names, at));
        },
      },
    );
  return h(
    "aside.card.adding",
    { "aria-label": say("addAlias") },
    h("h2", say("addAlias")),
    note(say("aliasHelp")),
    form(
      null,
      name(0),
      name(1),
      act(say("add"), add, { id: "add-alias", class: "primary", off: !entered.names.every((each) => each.trim()) }),
    ),
  );
}

export function aliasesView() {
  const tab = TABS.includes(place.tab) ? place.tab : summary().review ? "candidate" : "active";
  const source = sourceOf(tab);
  const list = openList(source);
  const cells = (row) => {
    const { names, type, texts, example, one_way: isOneWay } = row.data;
    return [
      h(
        "td.term",
        h("span.name", { lang: "zh" }, names[0], h("span.joint", isOneWay ? ARROW : JOINT), names[1]),
        standing(row, source.state),
      ),
      h("td.type", chip(type)),
      h(
        "td.number",
        texts > 0 && [texts, texts >= MOST_TEXTS_COUNTED && "+", h("span.narrow", say("textsUnit", texts))],
      ),
      h("td.sample", { lang: "zh", title: example }, example),
    ];
  };
  return h(
    "div.workbench",
    listCard(list, {
      top: tabs(TABS, tab),
      filters: searchBox(say("searchAliases")),
      columns: [["names"], ["type", "type"], ["support", "number"], ["example", "sample"]],
      cells,
      whyEmpty: () => say(place.search ? "noMatches" : "noAliases"),
    }),
    decisionBar(list),
    adding(),
  );
}
