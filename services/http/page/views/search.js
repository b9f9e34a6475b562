// What the lexicon does for a search engine: how a query is read, and what IK is given.
import { address, route, SLOW } from "../api.js";
import { h } from "../dom.js";
import { amend, filter, link, offset, place, termLink } from "../place.js";
import { read } from "../reading.js";
import { summary } from "../session.js";
import { failureWording, minute, number, say, some } from "../words.js";
import { tell, write } from "../writing.js";
import { countFirst } from "./counting.js";
import {
  act,
  button,
  card,
  empty,
  entities,
  facts,
  failureNote,
  field,
  loaded,
  menu,
  note,
  offsetPager,
  steps,
  table,
  technical,
  words,
} from "./parts.js";

const MAX_QUERY_CHARACTERS = 200;
const TYPING_MILLISECONDS = 150;
const HELD_AT_ONCE = 20;
const OPERATORS = ["auto", "and", "or"];
const MODES = ["shengci", "existing"];
const LEFT_OUT_NAMED = 5;
const PHASES = ["checking", "waiting", "reindexing"];

export const readDelivery = () => read(route("/delivery"), { follows: "clock" });

export const heldTable = (rows) =>
  table(
    [say("term"), say("whyHeld")],
    rows.map(({ word, query, hits, lost, document, stays }) => [
      [h("a.name", { href: termLink(word), lang: "zh" }, word), stays && h("p.sample", say("staysInIk"))],
      [h("p", say(stays ? "harmOfLeaving" : "harm", query, lost, hits)), h("p.sample", { lang: "zh" }, document)],
    ]),
  );

function queryCard() {
  const whole = [...(place.query ?? "")];
  const query = whole.slice(0, MAX_QUERY_CHARACTERS).join("");
  const operator = OPERATORS.includes(place.operator) ? place.operator : "auto";
  const mode = MODES.includes(place.mode) ? place.mode : "shengci";
  const modes = menu(
    say("indexMode"),
    MODES.map((name) => [name, say(`mode ${name}`)]),
    mode,
    (chosen) => amend({ mode: chosen }),
  );
  const show = ({ code, queries: [{ words: cut, entities: found, aliases, corrected, dropped, dsl }] }) => [
    code && note(failureWording({ code })),
    corrected && h("div", { id: "corrected" }, h("h3", say("correctedTo")), h("p", { lang: "zh" }, corrected)),
    dropped.length > 0 && h("div", { id: "dropped" }, h("h3", say("droppedWords")), words(dropped)),
    h("h3", say("entities")),
    entities(query, found),
    h("h3", say("segmentation")),
    words(cut),
    Object.keys(aliases).length > 0 &&
      h(
        "div",
        h("h3", say("alsoFinds")),
        Object.entries(aliases).map(([name, others]) => h("p", h("b", name), " → ", others.join(say("comma")))),
      ),
    h(
      "details",
      h("summary", say("dsl")),
      note(say("modeHelp")),
      h("pre", { tabindex: 0 }, JSON.stringify(dsl, null, 2)),
    ),
  ];
  return card(
    say("queryTitle"),
    h(
      "div.row.fill",
      field(say("queryHint"), place.query, (text) => amend({ query: text }, { settling: true }), {
        id: "query",
        type: "search",
      }),
      menu(
        say("operator"),
        OPERATORS.map((name) => [name, say(`operator ${name}`)]),
        operator,
        (chosen) => amend({ operator: chosen }),
      ),
    ),
    modes,
    whole.length > MAX_QUERY_CHARACTERS && h("p.warning", say("cutShort", MAX_QUERY_CHARACTERS, whole.length)),
    h(
      "div",
      { id: "reading" },
      query.trim()
        ? loaded(
            read(route("/query", { trial: true }), {
              body: { queries: [query], operator, mode },
              delay: TYPING_MILLISECONDS,
              // A channel's first search waits while its titles load.
              ...SLOW,
            }),
            show,
          )
        : note(say("queryHelp")),
    ),
  );
}

function progress({ phase, nodes, nodes_ready: ready, reindexed, share_done: share }) {
  const details = { checking: "", waiting: say("nodesReady", ready, nodes), reindexing: say("reindexed", reindexed) };
  const stages = PHASES.map((name) => [say(`phase ${name}`), name === phase && details[name]]);
  return [
    steps(stages, PHASES.indexOf(phase)),
    phase === "reindexing" && h("progress", { value: share || null, "aria-label": say("phase reindexing") }),
  ];
}

function leftOut(release) {
  const { data, failure } = read(route("/left-out", { format: "ik", release, limit: LEFT_OUT_NAMED }), {
    follows: "nothing",
    ...SLOW,
  });
  if (failure) return failureNote(failure);
  const names = data?.left_out.map(({ term }) => term);
  return data?.total > 0 && note(say("leftOutOfIk", data.total, some(names, data.total, LEFT_OUT_NAMED)));
}

const takingBack = ({ added, removed }) => say("confirmTakeBack", added, removed);

function delivery(status) {
  const { source, pinned, terms, held, paused, phase, error, code, finished_at: finished, reindexed } = status;
  const isLoading = phase === "waiting";
  const steer = (action) =>
    write((call) => call(`/delivery/${action}`, { method: "POST" }), {
      done: () => tell(() => say(`steered ${action}`)),
    });
  return [
    h("p.lead", say(`source ${isLoading && source === "delivered" ? "loading" : source}`, pinned)),
    facts(
      [say(isLoading ? "termsForIk" : "termsInIk"), terms],
      phase && [say("heldBack"), held],
      finished && [say("lastDelivery"), minute(finished)],
      finished && phase === "idle" && [say("documentsReindexed"), reindexed],
    ),
    source !== "nothing" && leftOut(pinned),
    error && h("div.failure", h("p", say("deliveryStuck")), code && h("p", failureWording(status)), technical(error)),
    paused && phase && h("p.warning", say("paused")),
    PHASES.includes(phase) && h("div", progress(status)),
    phase
      ? h(
          "div.row",
          act(say(paused ? "resume" : "pause"), () => steer(paused ? "resume" : "pause")),
          status.can_roll_back &&
            button(say("takeBack"), () =>
              countFirst(route("/delivery/change"), takingBack, say("takeBack"), () => steer("rollback")),
            ),
        )
      : source !== "live" &&
        note(say("noEngine"), " ", h("a", { href: link({ view: "releases" }) }, say("view releases"))),
  ];
}

function heldCard(status) {
  const reading = read(route("/delivery/held", { search: place.held?.trim(), offset: offset(), limit: HELD_AT_ONCE }), {
    follows: `${status.held} ${status.finished_at}`,
  });
  const show = ({ held, total }) =>
    total
      ? [heldTable(held), offsetPager(held.length, total, HELD_AT_ONCE)]
      : empty(say(place.held ? "noMatches" : "noneHeld"));
  return card(
    [say("heldTitle"), h("small", number(status.held))],
    note(say("heldHelp")),
    field(say("searchHeld"), place.held, (held) => filter({ held }), { type: "search", maxlength: 64 }),
    h("div", { id: "held" }, loaded(reading, show)),
  );
}

export function searchView() {
  const status = readDelivery();
  const ik = h("input.address", {
    id: "ik",
    readonly: true,
    "aria-label": say("ikAddress"),
    value: String(address(summary().ik_path.slice(1))),
    onfocus: ({ target }) => target.select(),
  });
  return h(
    "div.sheet",
    h(
      "div.columns",
      queryCard(),
      card(say("deliveryTitle"), h("div", { id: "delivery" }, loaded(status, delivery)), h("h3", say("ikAddress")), ik),
    ),
    status.data?.phase && heldCard(status.data),
  );
}
