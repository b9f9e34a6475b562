// One term: its evidence and examples, and the forms that retype and mend it.
import { route } from "../api.js";
import { focus, focusList, h, redraw } from "../dom.js";
import { read } from "../reading.js";
import { day, KNOWN_TYPES, language, minute, say } from "../words.js";
import { periodOf, sparkline } from "./charts.js";
import { detailCard, detailTitle } from "./list.js";
import {
  act,
  facts,
  failureNote,
  field,
  form,
  marked,
  menu,
  note,
  selectedIn,
  termsIn,
  typeOptions,
  words,
} from "./parts.js";

const SETTLING_MILLISECONDS = 40;
const SEPARATOR = /[|｜]/;

/** What is typed or selected for the term on show. */
let edits = {};

const section = (name, content) => content.length > 0 && h("section", h("h3", say(name)), content);
const listSection = (name, items) => items.length > 0 && section(name, [h("ul.lines", items)]);

function retyping(list, row) {
  const current = { ...row.data, ...row.saving }.type ?? "";
  const type = edits.type ?? current;
  const apply = () => {
    list.decide([row], { action: "retype", type: type || null });
    edits.type = null;
  };
  return form(
    null,
    menu(say("type"), typeOptions(say("byVote"), ...KNOWN_TYPES, current), type, (chosen) => (edits.type = chosen), {
      id: "retype",
    }),
    act(say("retype"), apply, { id: "set-type", off: type === current }),
  );
}

/** The ways to mend a term, given a selection in an example. Offsets are code points. */
function proposals({ text, spans }, start, end) {
  const part = (from, to) => [...text].slice(from, to).join("").trim();
  const span = spans.find(([first, last]) => start < last && first < end);
  if (!span || (span[0] === start && span[1] === end)) return [];
  const isInside = span[0] <= start && end <= span[1];
  const pieces = [part(span[0], start), part(start, end), part(end, span[1])].filter((piece) => [...piece].length > 1);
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
  });
}

function mending(list, row) {
  const typed = edits.typed ?? row.id;
  const into = termsIn(typed, SEPARATOR);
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
    note(say("mendHelp")),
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
    retyping(list, row),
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
