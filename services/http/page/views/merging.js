// The question of which product the chosen rows are merged into: one of them, or any that the channel knows.
import { route, SLOW } from "../api.js";
import { focusList, h, redraw } from "../dom.js";
import { isStopped } from "../notices.js";
import { read } from "../reading.js";
import { day, say, some } from "../words.js";
import { act, bound, button, field, loaded, note } from "./parts.js";

const MOST_FOUND = 8;
const TYPING_MILLISECONDS = 250;

/** `{list, rows, search, into}` while the question is open. */
let asked = null;

const dialog = () => document.getElementById("merging");

export function askToMerge(list) {
  const rows = list.chosen;
  if (!rows.length) return;
  asked = { list, rows, search: rows.length === 1 ? (rows[0].data.brand ?? "") : "" };
  redraw(() => dialog().showModal());
}

function choice(product) {
  const { key, name, kind, first_seen: firstSeen } = product;
  const onclick = () => (asked.into = { key, name });
  return h(
    "label.choice",
    { key },
    h("input", { type: "radio", name: "into", checked: asked.into?.key === key, onclick }),
    h("span.name", { lang: "zh" }, name),
    h("small", [kind, firstSeen && say("seenSince", day(firstSeen))].filter(Boolean).join(" · ")),
  );
}

function found({ products, total }) {
  const others = products.filter(({ key }) => !asked.rows.some((row) => row.id === key));
  return [
    others.length ? others.map(choice) : note(say("noOtherProduct")),
    total > products.length && note(say("moreProducts", total - products.length)),
  ];
}

function question({ list, rows, search, into }) {
  const merged = rows.filter((row) => row.id !== into?.key);
  const names = merged.map((row) => row.name);
  const query = { ...list.source.period, search: search.trim(), limit: MOST_FOUND + rows.length };
  const reading =
    query.search && read(route("/products", query), { follows: "nothing", delay: TYPING_MILLISECONDS, ...SLOW });
  const merge = () => {
    if (asked?.rows !== rows) return;
    list.decideChosen({ action: "merge", into });
    asked = null;
    dialog().close();
  };
  return [
    h("h2", { id: "merge-question" }, rows.length > 1 ? say("mergeThese", rows.length) : say("mergeOne", rows[0].name)),
    field(say("findProduct"), ...bound(asked, "search"), { type: "search", maxlength: 64 }),
    h(
      "div.choices",
      { role: "radiogroup", "aria-labelledby": "merge-question" },
      rows.length > 1 && rows.map((row) => choice(row.data)),
      reading && loaded(reading, found),
    ),
    h(
      "p",
      { id: "merge-effect" },
      into ? say("mergeEffect", some(names, names.length, 8), into.name) : say("chooseInto"),
    ),
    isStopped() && h("p.warning", say("seeNoticeFirst")),
    h(
      "div.row",
      button(say("cancel"), () => dialog().close()),
      act(say("merge"), merge, { id: "merge-now", class: "primary", off: !into || isStopped() }),
    ),
  ];
}

export function mergeDialog(list) {
  const onclose = () => {
    if (!dialog()?.open) asked = null;
    focusList();
  };
  return h(
    "dialog.merging",
    { key: list.key, id: "merging", "aria-labelledby": "merge-question", onclose },
    asked?.list === list && question(asked),
  );
}
