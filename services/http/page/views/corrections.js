// Fixing tags: the texts that would teach most, a text of one's own, what is corrected, and what it has taught.
import { route, SLOW } from "../api.js";
import { h } from "../dom.js";
import { filter, offset, place } from "../place.js";
import { read } from "../reading.js";
import { has, minute, say, some, typeName } from "../words.js";
import { noteConflicts, tell, write, writes } from "../writing.js";
import { act, bound, button, card, draft, empty, facts, field, loaded, note, offsetPager, staleNotice } from "./parts.js";
import { isType, tagEditor } from "./tag-editor.js";

const SUGGESTED = 5;
const LISTED = 10;
const LATEST = 200;
const MAX_CHARACTERS = 5000;
const TYPING_MILLISECONDS = 200;

export const ownText = () => draft("correcting", { text: "" });

const excerpt = (text) => [...text].slice(0, 24).join("");

/** `row` is the stored correction that the person saw, if any. */
function send(path, body, text, row, then) {
  const { channel } = place;
  const attempt = (at) =>
    write((call) => call(path, { body: { ...body, seen: row ? { [row.id]: at } : {} } }), {
      channel,
      about: () => excerpt(text),
      retry: () => attempt(at),
      done: ({ action, changed, conflicts }) => {
        const named = conflicts.map((conflict) => ({ ...conflict, term: excerpt(text) }));
        noteConflicts(named, ([theirs]) => attempt(theirs.at));
        tell(() => (changed.length ? say("done", say(`action ${action}`), excerpt(text)) : say("nothingChanged")));
        if (!conflicts.length) then?.();
      },
    });
  attempt(row?.decision.at);
}

/** A text is saved as complete only for the types that were on offer, so that a later type can still be in it. */
function editor(id, text, found, { types, saved }, row, beside) {
  const save = (tags, touched, then) => {
    const entities = tags.map(({ start, end, type }) => ({ start, end, type }));
    const complete = row ? row.types : [...types, "term", ...found.map(({ type }) => type)];
    const body = { texts: [{ text, entities }], types: complete && [...new Set([...complete, ...touched])] };
    send("/corrections", body, text, row, then);
  };
  const isSaved = Boolean(row) || saved.has(text);
  return tagEditor({ id, text, found, types, save, isSaved, isReread: id !== "suggested", beside });
}

function trialFacts([learner, { before, after, held_out: heldOut, examples, in_use: inUse }]) {
  return h(
    "div",
    { "data-learner": learner },
    h("h3", has(`learner ${learner}`) ? say(`learner ${learner}`) : learner),
    facts(
      [say("learnedFrom"), examples],
      [say("heldOut"), heldOut],
      heldOut > 0 && [say("heldOutScore"), `${before.toFixed(3)} → ${after.toFixed(3)}`],
      [say("learnedState"), say(inUse ? "inUse" : "notInUse")],
    ),
  );
}

const learningCard = ({ trials, is_learning: isLearning }) =>
  card(
    [say("learnedTitle"), h("small", { id: "learning", role: "status" }, isLearning && say("learning"))],
    Object.keys(trials).length > 0 && h("div.columns", { id: "trials" }, Object.entries(trials).map(trialFacts)),
    note(say("learnedHelp")),
  );

function suggestionsCard(known) {
  const reading = read(route("/corrections/suggestions", { limit: SUGGESTED }), { follows: "nothing", ...SLOW });
  const show = ({ texts, among }) =>
    texts.length
      ? [
          note(say("suggestedHelp", among)),
          h("div", { id: "suggested" }, texts.map(({ text, entities }) => editor("suggested", text, entities, known))),
        ]
      : empty(say("noSuggestions"));
  return card(
    say("suggestedTitle"),
    loaded(reading, show),
    button(say("suggestMore"), reading.reload, { off: reading.isLoading }),
  );
}

function ownCard(known) {
  const entered = ownText();
  const text = entered.text.toWellFormed();
  const isTooLong = [...text].length > MAX_CHARACTERS;
  const tagged = () => read(route("/tag"), { body: { texts: [text] }, delay: TYPING_MILLISECONDS });
  return card(
    say("ownTitle"),
    field(say("ownHint"), ...bound(entered, "text"), { tag: "textarea", id: "own", rows: 2 }),
    isTooLong && h("p.warning", say("tooLongToCorrect", MAX_CHARACTERS)),
    !isTooLong &&
      text.trim() &&
      h("div", { id: "own-tags" }, loaded(tagged(), (reply) => editor("own", text, reply.entities[0], known))),
  );
}

function listedRow(row, known) {
  const withdraw = () => send("/corrections/withdraw", { ids: [row.id] }, row.text, row);
  const scope = row.types ? some(row.types.map(typeName)) : say("allTypes");
  return h(
    "li",
    { key: row.id },
    h("small", say("correctedBy", row.decided_by, minute(row.decided_at), scope)),
    editor(row.decision.at, row.text, row.entities, known, row, act(say("withdraw"), withdraw, { class: "no" })),
  );
}

function listCard(known) {
  const query = { search: place.search?.trim(), offset: offset(), limit: LISTED };
  // Rows must not move under a person's hand when someone else corrects a text.
  const delay = place.search ? TYPING_MILLISECONDS : 0;
  const reading = read(route("/corrections", query), { follows: writes.epoch, delay });
  const show = ({ corrections, total }) => [
    corrections.length
      ? h("ul", { id: "corrected" }, corrections.map((row) => listedRow(row, known)))
      : empty(say(place.search ? "noMatches" : "noCorrections")),
    offsetPager(corrections.length, total, LISTED),
  ];
  return card(
    [say("correctedTitle"), reading.data && h("small", say("count", reading.data.total))],
    h(
      "div.row.fill",
      field(say("searchCorrections"), place.search, (search) => filter({ search }), { type: "search", maxlength: 64 }),
      !place.search && known.total !== reading.data?.total && staleNotice(reading),
    ),
    loaded(reading, show),
  );
}

export function correctionsView() {
  const latest = read(route("/corrections", { limit: LATEST })).data?.corrections ?? [];
  const show = (learning) => {
    const saved = new Set(latest.map(({ text }) => text));
    const known = { types: learning.types.filter(isType), saved, total: learning.corrections };
    return [
      learningCard(learning),
      h("div.columns", suggestionsCard(known), h("div.stack", ownCard(known), listCard(known))),
    ];
  };
  return h("div.sheet", loaded(read(route("/corrections/learning"), { follows: "clock", ...SLOW }), show));
}
