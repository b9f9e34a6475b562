// Fixing tags: the texts that would teach most, a text of one's own, what is corrected, and what it has taught.
import { request, route, SLOW } from "../api.js";
import { h } from "../dom.js";
import { isStopped } from "../notices.js";
import { filter, place } from "../place.js";
import { read } from "../reading.js";
import { stepWording } from "../undo-stack.js";
import { has, minute, outcomeWording, say, some, typeName } from "../words.js";
import { noteConflicts, tell, write } from "../writing.js";
import { arrivals, listPager, openList, standing } from "./list.js";
import { act, awaited, bound, button, card, draft, empty, facts, failureNote, field, loaded, note } from "./parts.js";
import { isType, tagEditor } from "./tag-editor.js";

const SUGGESTED = 5;
const LISTED = 10;
const LATEST = 200;
const MAX_CHARACTERS = 5000;
const TYPING_MILLISECONDS = 200;

export const ownText = () => draft("correcting", { text: "" });

const excerpt = (text) => [...text].slice(0, 24).join("");

/** The server names a correction by its id, and a person knows it by its text. */
const inWords = (outcome, text) => ({
  ...outcome,
  changed: outcome.changed.map(() => excerpt(text)),
  skipped: outcome.skipped.map(() => excerpt(text)),
  conflicts: outcome.conflicts.map((conflict) => ({ ...conflict, id: conflict.key, term: excerpt(text) })),
});

/** A text is saved as `complete` only for the types that were on offer, so that a later type can still be in it. */
const correction = (text, tags, complete, touched) => ({
  texts: [{ text, entities: tags.map(({ start, end, type }) => ({ start, end, type })) }],
  types: complete && [...new Set([...complete, ...touched])],
});

/** For a text that is not in the list. One that was suggested has an `id`, and had no correction then. */
function newEditor(name, { id, text, entities }, { types, saved: savedTexts }) {
  const { channel } = place;
  const save = (tags, touched, { isMeant, saved }) => {
    const body = correction(text, tags, [...types, "term", ...entities.map(({ type }) => type)], touched);
    const attempt = (seen, isMeant) =>
      write(async (call) => inWords(await call("/corrections", { body: { ...body, seen } }), text), {
        channel,
        isMeant,
        about: stepWording("corrected", [excerpt(text)]),
        retry: () => attempt(seen),
        done: (outcome) => {
          noteConflicts(outcome.conflicts, ([theirs]) => attempt({ [id]: theirs.at }));
          tell(outcomeWording(outcome));
          if (!outcome.conflicts.length) saved();
        },
      });
    attempt(id ? { [id]: 0 } : {}, isMeant);
  };
  return tagEditor({ id: name, text, found: entities, types, save, isSaved: savedTexts.has(text), isReread: !id });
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
          h(
            "div",
            { id: "suggested" },
            texts.map((suggestion) => newEditor("suggested", suggestion, known)),
          ),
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
      h(
        "div",
        { id: "own-tags" },
        loaded(tagged(), (reply) => newEditor("own", { text, entities: reply.entities[0] }, known)),
      ),
  );
}

function listedSource() {
  const { channel } = place;
  const search = place.search?.trim();
  return {
    key: JSON.stringify([channel, "corrections", search]),
    pageSize: LISTED,
    hasNoCursor: true,
    id: (data) => data.id,
    name: (data) => excerpt(data.text),
    fits: (data) => data.state === "corrected",
    page: async (offset, { limit }) => {
      const { corrections, total } = await request(route("/corrections", { search, offset, limit }, channel));
      return { rows: corrections, total, next: offset + limit < total ? offset + limit : null };
    },
    lookUp: async (corrections) =>
      (await request(route("/lookup", {}, channel), { body: { corrections } })).corrections,
    decide: async (call, [row], { action, body, seen }) => {
      const [path, fields] =
        action === "withdraw" ? ["/corrections/withdraw", { ids: [row.id] }] : ["/corrections", body];
      return inWords(await call(path, { body: { ...fields, seen } }), row.data.text);
    },
  };
}

function listedRow(list, row, { types }) {
  const data = { ...row.data, ...row.saving };
  const isInForce = list.source.fits(data);
  const save = (tags, touched, { isMeant, saved }) => {
    const body = correction(data.text, tags, data.types, touched);
    list.decide([row], { action: "correct", body }, { isMeant, saved, shows: { entities: tags } });
  };
  const withdraw = (isMeant) => list.decide([row], { action: "withdraw" }, { isMeant });
  const scope = data.types ? some(data.types.map(typeName)) : say("allTypes");
  return h(
    "li",
    { key: row.id, class: `is-${data.state}` },
    h(
      "p.byline",
      standing({ ...row, data: { ...row.data, decided_by: null } }, "corrected"),
      h("small", say("correctedBy", data.decided_by, minute(data.decided_at), scope)),
    ),
    tagEditor({
      id: row.id,
      text: data.text,
      found: data.entities,
      types,
      save,
      isSaved: isInForce,
      isReread: true,
      beside: act(say("withdraw"), withdraw, { atOnce: true, class: "no", off: !isInForce || isStopped() }),
    }),
  );
}

function listCard(known) {
  const list = openList(listedSource());
  const whyEmpty = () =>
    list.failure
      ? failureNote(list.failure)
      : list.isLoading
        ? awaited()
        : say(place.search ? "noMatches" : "noCorrections");
  return card(
    [say("correctedTitle"), h("small", say("count", known.total))],
    h(
      "div.row.fill.unwrapped",
      field(say("searchCorrections"), place.search, (search) => filter({ search }), { type: "search", maxlength: 64 }),
      arrivals(list),
    ),
    h(
      "ul",
      { id: "corrected", "aria-busy": list.isLoading },
      list.rows.map((row) => listedRow(list, row, known)),
    ),
    !list.rows.length && empty(whyEmpty()),
    (list.first > 0 || list.hasNext) && listPager(list),
  );
}

export function correctionsView() {
  const latest = read(route("/corrections", { limit: LATEST })).data?.corrections ?? [];
  const show = (learning) => {
    const saved = new Set(latest.map(({ text }) => text));
    const known = { types: learning.types.filter(isType), saved, total: learning.corrections };
    return [
      h("div.columns", suggestionsCard(known), h("div.stack", ownCard(known), listCard(known))),
      // It grows when the learning ends, so it comes last, where that moves nothing.
      learningCard(learning),
    ];
  };
  return h("div.sheet", loaded(read(route("/corrections/learning"), { follows: "clock", ...SLOW }), show));
}
