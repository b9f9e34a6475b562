// A worklist as a table, with the bar that says what a decision would act on.
import { focusList, h, mayBeTyping } from "../dom.js";
import { isStopped } from "../notices.js";
import { filter, link, place, showDetail } from "../place.js";
import { ownNames } from "../session.js";
import { number, say, some } from "../words.js";
import { showWorklist, worklist } from "../worklist.js";
import { warn } from "../writing.js";
import { act, awaited, button, empty, failureNote, field, pager } from "./parts.js";

const NAMES_IN_THE_BAR = 12;

/** Each is decided at once, unless it has a question to `ask` first. */
const USUAL_ACTIONS = [
  { name: "approve", key: "A", class: "yes" },
  { name: "reject", key: "R", class: "no" },
];

export const actionsOf = (list) => list.source.actions ?? USUAL_ACTIONS;

const cursorRow = () => document.querySelector("#rows [aria-current=true]");

function revealCursor() {
  if (cursorRow()) cursorRow().scrollIntoView({ block: "nearest" });
  else if (!worklist()?.isPastEnd) document.getElementById("rows")?.scrollTo(0, 0);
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
  if (!list.chosen.length) return warn(() => say(list.isPastEnd ? "pastEnd" : "nothingChosen"));
  if (action.ask) return action.ask(list);
  if (list.actsOnTicks || isCursorInSight())
    return list.decideChosen({ action: action.name, ...action.fields }, isMeant);
  const { name } = list.current;
  revealCursor();
  warn(() => say("wasOutOfSight", name));
}

export const openList = (source) => showWorklist(source, revealCursor);

export const tabs = (names, current, sizes = {}) =>
  h(
    "nav.tabs",
    { "aria-label": say("lists") },
    names.map((tab) =>
      h(
        "a",
        {
          href: link({ tab, type: place.type, since: place.since }),
          "aria-current": tab === current && !place.search && "page",
        },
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
export function standing({ data, saving, seen, unsaved, isNew }, usual) {
  const { state, decided_by: by, into } = { ...data, ...saving };
  const last = data.decision;
  if (!saving && unsaved && unsaved.decidedAt === last?.at)
    return h("small.standing.unsaved", say(unsaved.mayBeSaved ? "unconfirmed" : "notSaved"));
  if (!saving && last && last.at !== seen && !ownNames().includes(last.by)) {
    return h("small.standing.rival", say("decidedBy", last.by, say(`action ${last.action}`)));
  }
  if (state !== usual || (by && !data.imported)) {
    return h("small.standing", { class: state }, say(`state ${state}`, into), by && ` · ${by}`);
  }
  return isNew && h("small.standing.active", say("arrived"));
}

function rowsOf(list, cells, width) {
  return list.rows.map((row, at) => {
    const { family } = row.data;
    const members = family && family !== list.rows[at - 1]?.data.family && list.familyOf(row);
    const onclick = ({ target }) => {
      list.moveTo(row.id);
      if (list.source.hasDetail && list.current && !target.closest(".tick")) showDetail(true);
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

export function arrivals(list) {
  const show = () => {
    list.showWaiting();
    focusList();
  };
  const label = say(list.hasMoreWaiting ? "waitingAndMore" : "waiting", list.waiting.length);
  return h(
    "span.arrivals",
    { role: "status" },
    list.waiting.length > 0 &&
      button([label, !list.source.hasNoCursor && h("kbd", "N")], show, { id: "waiting", class: "notice" }),
  );
}

export const listPager = (list) =>
  pager({
    first: list.first,
    shown: list.rows.length,
    total: list.total,
    previous: list.first > 0 && (() => list.previousPage()),
    next: list.hasNext && (() => list.nextPage()),
  });

/** `columns` pairs each heading with its class. `keys` names the shortcuts that only this list has. */
export function listCard(list, { top, filters, columns, cells, whyEmpty, keys }) {
  const heading = ([name, className]) => h("th", { class: className }, say(name));
  const blank = list.failure ? failureNote(list.failure) : list.isLoading ? awaited() : !list.rows.length && whyEmpty();
  const shortcuts = Object.entries({ "J K": "keyMove", X: "keyTick", "⇧X": "keyAll", ...keys, "← →": "keyPage" });
  return h(
    "section.card.list",
    top,
    h("div.filters", filters, arrivals(list)),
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
      mayBeTyping(document.activeElement) || isStopped()
        ? h("p.keys", say(isStopped() ? "stoppedHelp" : "keysOff"))
        : h(
            "p.keys",
            shortcuts.map(([key, name]) => h("span", h("kbd", key), say(name))),
          ),
      listPager(list),
    ),
  );
}

/** The button of an action on the chosen rows. */
export const decisionButton = (list, action, { off = false, id = action.name } = {}) =>
  act(
    [say(action.name), list.actsOnTicks && ` ${list.chosen.length}`, action.key && h("kbd", action.key)],
    (isMeant) => decideVisible(list, action, isMeant),
    { atOnce: true, id, class: action.class, off: off || !list.chosen.length || isStopped() },
  );

function quietButton(label, change) {
  const onclick = () => {
    change();
    focusList();
  };
  return button(label, onclick, { class: "quiet" });
}

function whyNoneChosen(list) {
  if (!list.isPastEnd) return say("noneChosen");
  return say(list.hasNext ? "endOfPage" : "endOfList");
}

/** Every button that decides rows is here, under the names of those rows. `more` are the list's own controls. */
export function decisionBar(list, more) {
  const names = list.chosen.map((row) => row.name);
  return h(
    "div.decision",
    h(
      "div.chosen",
      h(
        "p",
        { id: "chosen", "aria-live": "polite" },
        list.actsOnTicks && h("small", say("ticked", names.length)),
        names.length
          ? h("b", { lang: "zh" }, some(names, names.length, NAMES_IN_THE_BAR))
          : h("small", whyNoneChosen(list)),
      ),
      list.isCovered && list.ticked.size > 0 && h("small", say("onlyThisOne")),
      list.actsOnTicks && quietButton(say("untick"), () => list.tick(list.chosen)),
      !names.length &&
        list.isPastEnd &&
        list.hasNext &&
        quietButton([say("next"), h("kbd", "J")], () => list.nextPage()),
    ),
    h(
      "div.actions",
      more,
      actionsOf(list).map((action) => decisionButton(list, action)),
    ),
  );
}

export function detailTitle(list, row, usual) {
  const back = () => {
    showDetail(false);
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
