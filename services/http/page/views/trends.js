// What is new and rising: the buyer's view.
import { route, SLOW } from "../api.js";
import { h } from "../dom.js";
import { filter, place, termLink } from "../place.js";
import { read } from "../reading.js";
import { language, say } from "../words.js";
import { barChart } from "./charts.js";
import {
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
  staleNotice,
  typeOptions,
} from "./parts.js";
import { daysAfter, periodControls, periodDays, periodName } from "./period.js";

const LEADERS = 4;
const TYPING_MILLISECONDS = 250;
const DIGESTS = { html: "HTML", markdown: "Markdown", csv: "CSV" };

const name = ({ term, state }) =>
  state === "known" ? h("b.name", { lang: "zh" }, term) : h("a.name", { lang: "zh", href: termLink(term) }, term);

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
    h("div.row", name(trend), chip(trend.type), h("span.change", change)),
    barChart(trend.series, labels, { large: true }),
    example(trend, 3),
  );
}

function listing(kind, trends, labels) {
  const line = (trend) =>
    h(
      "li",
      h(
        "div.what",
        h(
          "div.row",
          name(trend),
          chip(trend.type),
          trend.related.length > 0 && h("small", say("related", trend.related.join(say("comma")))),
        ),
        example(trend, 6),
      ),
      barChart(trend.series, labels),
      counts(trend),
    );
  return card(
    [say(`title ${kind}`), h("small", trends.length)],
    trends.length ? h("ol.movers", { id: kind }, trends.map(line)) : empty(say(`none ${kind}`)),
  );
}

function report({ notice, days, start, end, since, texts, trends }, question) {
  if (notice)
    return h(
      "section.card",
      { id: "empty" },
      empty(h("h2", say("noTrends")), h("p", say("noTrendsHelp", days, 2 * days))),
    );
  const labels = texts.map((_, at) => daysAfter(end, days * (at + 1 - texts.length)).slice(5));
  const digest = ([format, label]) => download(label, route("/digest", { ...question, format, language: language() }));
  const leaders =
    trends.length > 2 * LEADERS ? trends.toSorted((one, other) => other.score - one.score).slice(0, LEADERS) : [];
  return [
    h(
      "div.headline",
      h(
        "div",
        h("h2", periodName({ start, end })),
        note(say("volume", texts.at(-1), texts.at(-2))),
      ),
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
      ["rising", "new"].map((kind) =>
        listing(
          kind,
          trends.filter((trend) => trend.trend === kind),
          labels,
        ),
      ),
    ),
    note(say("method", days, since)),
  ];
}

export function trendsView() {
  const question = { period: `${periodDays()}d`, end: place.end, type: place.type, containing: place.containing?.trim() };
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
