// One term: its evidence and examples, and the form that mends it.
import { route } from "../api.js";
import { focus, focusList, h, redraw } from "../dom.js";
import { isStopped } from "../notices.js";
import { read } from "../reading.js";
import { day, language, minute, say, some } from "../words.js";
import { periodOf, sparkline } from "./charts.js";
import { detailCard, detailTitle } from "./list.js";
import { act, facts, failureNote, field, form, marked, note, selectedIn, termsIn, words } from "./parts.js";

const SETTLING_MILLISECONDS = 40;
const SEPARATOR = /[|｜]/;

/** What is typed or selected for the term on show. */
let edits = {};

const section = (name, content) => content.length > 0 && h("section", h("h3", say(name)), content);
const listSection = (name, items) => items.length > 0 && section(name, [h("ul.lines", items)]);

/** A single character that a split leaves over is no term. */
const piecesOf = (parts) => (parts.length > 1 ? parts.filter((piece) => [...piece].length > 1) : parts);

/** The ways to mend a term, given a selection in an example. Offsets are code points. */
function proposals({ text, spans }, start, end) {
  const part = (from, to) => [...text].slice(from, to).join("").trim();
  const span = spans.find(([first, last]) => start < last && first < end);
  if (!span || (span[0] === start && span[1] === end)) return [];
  const isInside = span[0] <= start && end <= span[1];
  const pieces = piecesOf([part(span[0], start), part(start, end), part(end, span[1])]);
  return [[part(start, end)], ...(isInside && pieces.length > 1 ? [pieces] : [])].filter(
    ([first]) => first && [...first].length <= 64,
  );
}

document.addEventListener("selectionchange", () => {
  const { element, start, end } = selectedIn(".example");
  if (!element || !edits.examples) return;
  const number = Number(element.dataset.number);
  edits.selected = { number, ways: proposals(edits.examples[number], start, end) };
  redraw();
});

/** Mending follows the same rule as every action, so it is off while other rows are ticked. */
const isOnlyChosen = (list, row) => list.chosen.length === 1 && list.chosen[0] === row;

function mendButton(list, row, into, props) {
  const mend = () => {
    const seen = Object.fromEntries(into.map((term) => [term, 0]));
    list.decide([row], { action: "mend", into, seen, type: into.length === 1 ? row.data.type : null });
    Object.assign(edits, { selected: null, typed: null });
    getSelection().removeAllRanges();
    if (!props) focusList();
  };
  return act(props?.off ? say("mend") : say(into.length > 1 ? "splitInto" : "changeTo", into.join(" | ")), mend, {
    class: "primary",
    ...props,
    off: props?.off || isStopped() || !isOnlyChosen(list, row),
  });
}

function mending(list, row) {
  const typed = edits.typed ?? row.id;
  const parts = termsIn(typed, SEPARATOR);
  const into = piecesOf(parts);
  const dropped = parts.filter((part) => !into.includes(part));
  // Enter only leads to the button, since an input method uses that key too.
  const toButton = () => focus("mend-now");
  return h(
    "section",
    h("h3", say("mendTitle")),
    form(
      toButton,
      field(say("mendTitle"), typed, (text) => (edits.typed = text), { id: "mend", lang: "zh" }),
      mendButton(list, row, into, { id: "mend-now", off: !into.length || into.includes(row.id) }),
    ),
    dropped.length > 0 && note(say("piecesDropped", some(dropped))),
    note(say(isOnlyChosen(list, row) ? "mendHelp" : "mendsOnlyOne")),
  );
}

function examplesOf(list, row, examples) {
  edits.examples = examples;
  return examples.map(({ text, spans }, number) =>
    h(
      "div",
      h("p.example", { lang: "zh", "data-number": number }, marked(text, spans)),
      edits.selected?.number === number &&
        h(
          "div.row.ways",
          edits.selected.ways.map((into) => mendButton(list, row, into)),
        ),
    ),
  );
}

function comparison({ text, spans, before, after }) {
  const spelled = new Set(spans.map((span) => [...text].slice(...span).join("")));
  return [
    ["before", before],
    ["after", after],
  ].map(([name, cut]) =>
    h(
      "p.cut",
      h("small", say(name)),
      words(cut, (word) => spelled.has(word)),
    ),
  );
}

function describe(list, row) {
  const { data } = row;
  const reading = read(route("/term", { text: row.id, language: language() }), { delay: SETTLING_MILLISECONDS });
  const {
    examples = data.examples.map((text) => ({ text, spans: [] })),
    reasons = [],
    decisions = [],
  } = reading.data ?? {};
  const decision = ({ action, by, ts }) =>
    h("li", say("decidedBy", by, say(`action ${action}`)), h("time", minute(ts)));
  return [
    detailTitle(list, row),
    data.support > 0 &&
      facts(
        data.score > 0 && [say("score"), data.score.toFixed(2)],
        [say("support"), data.support],
        data.first_seen && [
          say("firstSeen"),
          data.on_or_before ? say("onOrBefore", day(data.first_seen)) : day(data.first_seen),
        ],
        data.last_seen && [say("lastSeen"), day(data.last_seen)],
      ),
    data.trend.length > 1 && sparkline(data.trend, periodOf([data]), 400, 44),
    reading.failure && data.state !== "gone" && failureNote(reading.failure),
    section("examples", examplesOf(list, row, examples)),
    mending(list, row),
    section(
      "spellings",
      data.spellings.filter((spelling) => spelling !== row.id).map((spelling) => h("p", spelling)),
    ),
    section(
      "segmentation",
      examples
        .filter((example) => example.before)
        .slice(0, 1)
        .map(comparison),
    ),
    listSection(
      "evidence",
      reasons.map((reason) => h("li", reason)),
    ),
    listSection("decisions", decisions.toReversed().map(decision)),
  ];
}

export function termDetail(list) {
  if (edits.id !== list.current?.id) edits = { id: list.current?.id };
  return detailCard(list, describe, "chooseTerm");
}
