// A worklist as a table, with the bar that says what a decision would act on.
import { focusList, h, mayBeTyping } from "../dom.js";
import { filter, link, place } from "../place.js";
import { person } from "../session.js";
import { number, say, some } from "../words.js";
import { showWorklist } from "../worklist.js";
import { tell } from "../writing.js";
import { act, awaited, button, empty, failureNote, field, pager } from "./parts.js";

/** Each is decided at once, unless it has a question to `ask` first. */
const USUAL_ACTIONS = [
  { name: "approve", key: "A", class: "yes" },
  { name: "reject", key: "R", class: "no" },
];

export const actionsOf = (list) => list.source.actions ?? USUAL_ACTIONS;

const cursorRow = () => document.querySelector("#rows [aria-current=true]");

function revealCursor() {
  if (cursorRow()) cursorRow().scrollIntoView({ block: "nearest" });
  else document.getElementById("rows")?.scrollTo(0, 0);
}

function isCursorInSight() {
  // On a narrow screen, the cursor's detail stands in for the list.
  if (!cursorRow()?.checkVisibility()) return Boolean(cursorRow());
  const [row, frame] = [cursorRow(), document.getElementById("rows")].map((element) => element.getBoundingClientRect());
  const middle = (row.top + row.bottom) / 2;
  return middle > frame.top + document.querySelector("#rows thead").offsetHeight && middle < frame.bottom;
}

/** Ticks are named in the bar. A cursor that has been scrolled away is brought back, and nothing is decided. */
export function decideVisible(list, action, isMeant) {
  if (action.ask) return action.ask(list);
  if (list.ticked.size || !list.current || isCursorInSight()) return list.decideChosen(action.name, isMeant);
  const { name } = list.current;
  revealCursor();
  tell(() => say("wasOutOfSight", name));
}

export const openList = (source) => showWorklist(source, revealCursor);

export const tabs = (names, current, sizes = {}) =>
  h(
    "nav.tabs",
    { "aria-label": say("lists") },
    names.map((tab) =>
      h(
        "a",
        { href: link({ tab, type: place.type }), "aria-current": tab === current && !place.search && "page" },
        say(`tab ${tab}`),
        tab in sizes && h("small", number(sizes[tab])),
      ),
    ),
  );

export const searchBox = (label) =>
  field(label, place.search, (search) => filter({ search }), { id: "search", type: "search", maxlength: 64 });

function checkbox(list, rows, label) {
  const ticked = rows.filter((row) => list.ticked.has(row.id)).length;
  const props = { checked: ticked > 0 && ticked === rows.length, indeterminate: ticked > 0 && ticked < rows.length };
  return h(
    "label.tick",
    h("input", { type: "checkbox", tabindex: -1, "aria-label": label, ...props, onclick: () => list.tick(rows) }),
  );
}

/** Says how a row stands, where its tab does not. */
export function standing({ data, saving, seen }, usual) {
  const { state, decided_by: by, into } = { ...data, ...saving };
  const rival = !saving && data.decision && data.decision.at !== seen && data.decision.by !== person() && data.decision;
  if (rival) return h("small.standing.rival", say("decidedBy", rival.by, say(`action ${rival.action}`)));
  return (
    (state !== usual || (by && !data.imported)) &&
    h("small.standing", { class: state }, say(`state ${state}`, into), by && ` · ${by}`)
  );
}

function rowsOf(list, cells, width) {
  return list.rows.map((row, at) => {
    const { family } = row.data;
    const members = family && family !== list.rows[at - 1]?.data.family && list.familyOf(row);
    const onclick = ({ target }) => {
      list.moveTo(row.id);
      if (!target.closest(".tick")) list.isOpen = true;
      focusList();
    };
    const state = row.saving?.state ?? row.data.state;
    const classes = [`is-${state}`, row.saving && "saving", list.ticked.has(row.id) && "ticked", family && "member"];
    return [
      members &&
        h(
          "tr.family",
          h("td", checkbox(list, members, say("family", family, members.length))),
          h("td", { colspan: width }, say("family", family, members.length)),
        ),
      h(
        "tr.item",
        { key: row.id, class: classes, "aria-current": row.id === list.cursor, onclick },
        h("td", checkbox(list, [row], row.name)),
        cells(row),
      ),
    ].filter(Boolean);
  });
}

/** `columns` pairs each heading with its class. `keys` names the shortcuts that only this list has. */
export function listCard(list, { top, filters, columns, cells, whyEmpty, keys }) {
  const heading = ([name, className]) => h("th", { class: className }, say(name));
  const blank = list.failure ? failureNote(list.failure) : list.isLoading ? awaited() : !list.rows.length && whyEmpty();
  const shortcuts = Object.entries({ "J K": "keyMove", X: "keyTick", "⇧X": "keyAll", ...keys, "← →": "keyPage" });
  const showWaiting = () => {
    list.reload();
    focusList();
  };
  return h(
    "section.card.list",
    top,
    h(
      "div.filters",
      filters,
      h(
        "span.arrivals",
        { role: "status" },
        list.waiting > 0 &&
          button([say("waiting", list.waiting), h("kbd", "N")], showWaiting, { id: "waiting", class: "notice" }),
      ),
    ),
    h(
      "div.rows",
      {
        id: "rows",
        class: list.current && "with-cursor",
        tabindex: 0,
        role: "group",
        "aria-label": say("rows"),
        "aria-busy": list.isLoading,
      },
      h(
        "table",
        { hidden: !list.rows.length },
        h(
          "thead",
          h(
            "tr",
            h("th.tick-column", checkbox(list, list.rows, say("tickAll")), h("span.unseen", say("tickAll"))),
            columns.map(heading),
          ),
        ),
        h("tbody", rowsOf(list, cells, columns.length)),
      ),
      !list.rows.length && h("div", { id: "empty" }, empty(blank)),
    ),
    h(
      "div.under",
      mayBeTyping(document.activeElement)
        ? h("p.keys", say("keysOff"))
        : h(
            "p.keys",
            shortcuts.map(([key, name]) => h("span", h("kbd", key), say(name))),
          ),
      pager({
        first: list.first,
        shown: list.rows.length,
        total: list.total,
        previous: list.first > 0 && (() => list.previousPage()),
        next: list.hasNext && (() => list.nextPage()),
      }),
    ),
  );
}

export function decisionBar(list) {
  const names = list.chosen.map((row) => row.name);
  const untick = () => {
    list.tick(list.chosen);
    focusList();
  };
  const decide = (action) =>
    act(
      [say(action.name), list.ticked.size > 0 && ` ${names.length}`, h("kbd", action.key)],
      (isMeant) => decideVisible(list, action, isMeant),
      { atOnce: true, id: action.name, class: action.class, off: !names.length },
    );
  return h(
    "div.decision",
    h(
      "p",
      { id: "chosen", "aria-live": "polite" },
      list.ticked.size > 0 && h("small", say("ticked", names.length)),
      names.length ? h("b", { lang: "zh" }, some(names, names.length, 8)) : h("small", say("noneChosen")),
    ),
    list.ticked.size > 0 && button(say("untick"), untick, { class: "quiet" }),
    actionsOf(list).map(decide),
  );
}

export function detailTitle(list, row, usual) {
  const back = () => {
    list.isOpen = false;
    list.moveTo(row.id);
    focusList();
  };
  return h(
    "div.title",
    button(say("back"), back, { class: "narrow quiet" }),
    h("h2", { lang: "zh" }, row.name),
    standing(row, usual),
  );
}

/** What `describe` makes of the cursor's row, or the phrase `whyEmpty`. */
export function detailCard(list, describe, whyEmpty) {
  const row = list.current;
  return h(
    "aside.card.detail",
    { id: "detail", tabindex: 0, "aria-label": say("detail") },
    row ? h("div", { key: row.id }, describe(list, row)) : empty(say(whyEmpty)),
  );
}
