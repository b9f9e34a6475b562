// What is new and rising: the buyer's view.
import { route, SLOW } from "../api.js";
import { h, redraw } from "../dom.js";
import { amend, filter, link, offset, place, termLink } from "../place.js";
import { read } from "../reading.js";
import { failureWording, language, number, say, typeName } from "../words.js";
import { barChart } from "./charts.js";
import {
  button,
  card,
  chip,
  counts,
  download,
  empty,
  field,
  highlighted,
  loaded,
  menu,
  note,
  offsetPager,
  staleNotice,
  typeOptions,
} from "./parts.js";
import { daysAfter, periodControls, periodDays, periodName } from "./period.js";

const LEADERS = 4;
const MOST_ROWS = 1000;
const TEXTS_AT_ONCE = 10;
const TYPING_MILLISECONDS = 250;
const DIGESTS = { html: "HTML", markdown: "Markdown", csv: "CSV" };

const name = ({ term }, open, props) => button(term, open, { class: "name", lang: "zh", ...props });

/** Opens a leader's row in its list, and goes there. */
function goTo(term) {
  filter({ term });
  redraw(() => document.querySelector(".movers [aria-expanded=true]").focus());
}

/** It gets one line, so it starts a little before the term. */
function example({ example: text, term }, lead) {
  const before = [...text.slice(0, Math.max(text.indexOf(term), 0))];
  const shown = before.length > lead ? `…${[...text].slice(before.length - lead).join("")}` : text;
  return h("p.sample", { lang: "zh", title: text }, highlighted(shown, term));
}

function leader(trend, labels) {
  const change =
    trend.trend === "new" || !trend.before ? say(`trend ${trend.trend}`) : `×${(trend.now / trend.before).toFixed(1)}`;
  return h(
    "li.card",
    h(
      "div.row",
      name(trend, () => goTo(trend.term)),
      chip(trend.type),
      h("span.change", change),
    ),
    barChart(trend.series, labels, { large: true }),
    example(trend, 3),
  );
}

/** The very texts that the row's count is of. */
function textsOf({ term, state }, question) {
  const url = route("/trends/texts", { ...question, term, offset: offset(), limit: TEXTS_AT_ONCE });
  const line = ({ text, day, count }) =>
    h(
      "li",
      h("time", day),
      h("p", { lang: "zh" }, highlighted(text, term), count > 1 && h("small", ` ×${number(count)}`)),
    );
  const show = ({ texts, total, now }) => [
    h("h3", say("textsOfRow", term, now)),
    h("ul", texts.map(line)),
    h(
      "div.row",
      state !== "known" && h("a", { href: termLink(term) }, say("openTerm")),
      offsetPager(texts.length, total, TEXTS_AT_ONCE),
    ),
  ];
  return h("div.row-texts", { id: "row-texts" }, loaded(read(url, { follows: "nothing", ...SLOW }), show));
}

function listing(kind, { trends: all, totals, end }, labels, question) {
  const [trends, total] = [all.filter((trend) => trend.trend === kind), totals[kind]];
  const line = (trend) =>
    h(
      "li",
      { key: trend.term },
      h(
        "div.what",
        h(
          "div.row",
          name(trend, () => filter({ term: place.term !== trend.term && trend.term }), {
            "aria-expanded": place.term === trend.term,
          }),
          chip(trend.type),
          trend.related.length > 0 && h("small", say("related", trend.related.join(say("comma")))),
        ),
        example(trend, 6),
      ),
      barChart(trend.series, labels),
      counts(trend),
      place.term === trend.term && textsOf(trend, { ...question, end }),
    );
  const isCut = trends.length < total;
  return card(
    [say(`title ${kind}`), h("small", isCut ? say("someOf", trends.length, total) : number(total))],
    trends.length
      ? h("ol.movers", { id: kind }, trends.map(line))
      : empty(say(question.type ? "noneOfType" : `none ${kind}`)),
    isCut &&
      !place.all &&
      button(total > MOST_ROWS ? say("showMost", MOST_ROWS) : say("showAll"), () => amend({ all: "1" })),
  );
}

/** The step that mends the cause of a notice, where the page has one. */
function remedy({ code, values }) {
  if (code.startsWith("word_")) return button(say("clearWord"), () => filter({ containing: "" }));
  if (code === "short_past")
    return button(say("useDays", values[2]), () => filter({ days: values[2], end: place.end && values[3] }));
  if (place.end && ["empty_period", "one_day", "thin_past"].includes(code))
    return button(say("toLatest"), () => filter({ end: "" }));
  return h("a.button", { href: link({ view: "texts" }) }, say("addTexts"));
}

function report(data, question) {
  const { code, days, start, end, since, texts, trends, containing, types, undated } = data;
  const leftOut = undated > 0 && say("undatedLeftOut", undated);
  if (code)
    return h(
      "section.card",
      { id: "empty" },
      empty(h("h2", say("noTrends")), h("p", failureWording(data)), remedy(data), leftOut && note(leftOut)),
    );
  const labels = texts.map((_, at) => daysAfter(end, days * (at + 1 - texts.length)).slice(5));
  const digest = ([format, label]) =>
    download(label, route("/digest", { ...question, end, format, language: language() }));
  const leaders =
    trends.length > 2 * LEADERS ? trends.toSorted((one, other) => other.score - one.score).slice(0, LEADERS) : [];
  const scope = [
    say("volume", texts.at(-1), texts.at(-2)),
    containing && say("onlyHolding", containing),
    types.length > 0 && say("onlyType", types.map(typeName).join(say("comma"))),
    leftOut,
  ];
  return [
    h(
      "div.headline",
      h("div", h("h2", periodName({ start, end })), note(scope.filter(Boolean).join(" · "))),
      h("div.row", h("small", say("digest")), Object.entries(DIGESTS).map(digest)),
    ),
    leaders.length > 0 &&
      h(
        "ul.leaders",
        { "aria-label": say("leaders") },
        leaders.map((trend) => leader(trend, labels)),
      ),
    h(
      "div.columns",
      ["rising", "new"].map((kind) => listing(kind, data, labels, question)),
    ),
    note(say("method", days, since)),
  ];
}

export function trendsView() {
  const question = {
    period: `${periodDays()}d`,
    end: place.end,
    type: place.type,
    containing: place.containing?.trim(),
    limit: place.all && MOST_ROWS,
  };
  const reading = read(route("/trends", question), {
    follows: "nothing",
    delay: question.containing ? TYPING_MILLISECONDS : 0,
    ...SLOW,
  });
  if (reading.data?.notice && reading.isStale && !reading.isLoading) reading.reload();
  return h(
    "div.sheet",
    h(
      "div.toolbar",
      periodControls(reading.data?.end),
      menu(say("type"), typeOptions(say("allTypes"), place.type), place.type, (type) => filter({ type })),
      field(say("containing"), place.containing, (containing) => filter({ containing }), {
        type: "search",
        maxlength: 64,
      }),
      staleNotice(reading),
    ),
    loaded(reading, (data) => report(data, question)),
  );
}
