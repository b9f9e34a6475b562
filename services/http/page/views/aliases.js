// Pairs of names for one thing.
import { request, route } from "../api.js";
import { focus, focusList, h } from "../dom.js";
import { isStopped } from "../notices.js";
import { place } from "../place.js";
import { summary } from "../session.js";
import { say } from "../words.js";
import { decisionBar, listCard, openList, searchBox, standing, tabs } from "./list.js";
import { bound, button, chip, draft, field, form, note } from "./parts.js";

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
    page: async (offset, { limit }) => {
      const { aliases, total } = await request(route("/aliases", { ...query, offset, limit }, channel));
      return { rows: aliases, total, next: offset + limit < total ? offset + limit : null };
    },
    lookUp: async (aliases) => (await request(route("/lookup", {}, channel), { body: { aliases } })).aliases,
    decide: (call, rows, decision) =>
      call("/aliases", { body: { ...decision, aliases: rows.map((row) => row.data.names) } }),
  };
}

function adding(list) {
  const entered = draft("alias", { names: ["", ""] });
  const names = entered.names.map((each) => each.trim());
  const isReady = names.every(Boolean) && !isStopped();
  const add = () => {
    entered.names = ["", ""];
    const failed = () => entered.names.some(Boolean) || (entered.names = [...names]);
    list.add({ names, state: "gone" }, [names.join(JOINT), names.toReversed().join(JOINT)], { failed });
  };
  const onclick = () => {
    add();
    focusList();
  };
  // An Enter that ends a word in an input method is not meant for the form.
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing || event.keyCode === 229) return;
    if (isReady) add();
    focus(`alias-${entered.names.findIndex((each) => !each.trim())}`);
  };
  const name = (at) =>
    field(say(at ? "otherName" : "oneName"), ...bound(entered.names, at), {
      id: `alias-${at}`,
      maxlength: 64,
      onkeydown,
    });
  return h(
    "aside.card.adding",
    { "aria-label": say("addAlias") },
    h("h2", say("addAlias")),
    note(say("aliasHelp")),
    form(null, name(0), name(1), button(say("add"), onclick, { id: "add-alias", class: "primary", off: !isReady })),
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
    adding(list),
  );
}
