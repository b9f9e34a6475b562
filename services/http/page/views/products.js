// The products that are new or rising, and those that people have rejected or merged.
import { Failure, request, route, SLOW } from "../api.js";
import { h } from "../dom.js";
import { filter, link, place } from "../place.js";
import { day, minute, number, say } from "../words.js";
import { worklist } from "../worklist.js";
import { decisionBar, detailCard, detailTitle, listCard, openList, searchBox, standing } from "./list.js";
import { askToMerge, mergeDialog } from "./merging.js";
import { button, counts, download, facts, field, menu, note } from "./parts.js";
import { periodControls, periodDays, periodName } from "./period.js";

const TYPES = ["brand", "product", "kind", "rising"];
const FILTERS = ["brand", "kind", "category"];
const TYPING_MILLISECONDS = 250;

const lookUp = async (products, channel) =>
  (await request(route("/lookup", {}, channel), { body: { products } })).products;

const nextAfter = (offset, limit, total) => (offset + limit < total ? offset + limit : null);

const PRODUCTS = {
  id: (data) => data.key,
  name: (data) => data.name,
  decide: async (call, rows, decision) => {
    const products = rows.map(({ id, name }) => ({ key: id, name }));
    const outcome = await call("/products/decisions", { body: { ...decision, products } });
    return { ...outcome, conflicts: outcome.conflicts.map((conflict) => ({ ...conflict, id: conflict.key })) };
  },
};

const isListed = ({ state }) => state !== "rejected" && state !== "merged";

function reportSource() {
  const { channel } = place;
  const period = { period: `${periodDays()}d`, end: place.end };
  const filters = Object.fromEntries([...FILTERS, "search"].map((name) => [name, place[name]?.trim() || undefined]));
  const query = { ...period, ...filters, type: TYPES.includes(place.new) ? place.new : undefined };
  const known = new Map();
  let latest;

  const fetchReport = async (offset, limit, isRefresh) => {
    if (!source.report && Object.values(filters).some(Boolean)) {
      await new Promise((resolve) => setTimeout(resolve, TYPING_MILLISECONDS));
      if (worklist()?.source !== source) throw new Failure(0);
    }
    const report = await request(route("/products", { ...query, offset, limit }, channel), SLOW);
    // Once a new day has begun, the rows on screen keep the figures of the period that stands above them.
    if (!isRefresh || report.end === source.report.end) {
      source.report = report;
      for (const product of report.products) known.set(product.key, product);
    }
    return report;
  };
  const withDecisions = async (keys) => {
    const listed = new Set((await latest).products.map(({ key }) => key));
    return (await lookUp(keys, channel)).map((record, at) => {
      const product = known.get(keys[at]);
      // A merged product is listed all the same if an alias, or a circle of merges, has given the row its name.
      const holds = record && (record.state === "reinstated" || !listed.has(record.key));
      return product && { state: "listed", decision: record?.decision, ...(holds && record), ...product };
    });
  };
  const source = {
    ...PRODUCTS,
    key: JSON.stringify([channel, "products", query]),
    period,
    query,
    hasDetail: true,
    actions: [
      { name: "merge", key: "M", ask: askToMerge },
      { name: "reject", key: "R", class: "no" },
    ],
    fits: isListed,
    page: async (offset, { limit, isRefresh }) => {
      const { products, total } = await (latest = fetchReport(offset, limit, isRefresh));
      const rows = isRefresh ? products : await withDecisions(products.map(({ key }) => key));
      return { rows, total, next: nextAfter(offset, limit, total) };
    },
    lookUp: withDecisions,
  };
  return source;
}

function decidedSource() {
  const { channel } = place;
  const search = place.search?.trim();
  return {
    ...PRODUCTS,
    key: JSON.stringify([channel, "decided products", search]),
    actions: [{ name: "reinstate", key: "A", class: "yes" }],
    fits: (data) => !isListed(data),
    page: async (offset, { limit }) => {
      const query = { search, offset, limit };
      const { products, total } = await request(route("/products/decisions", query, channel));
      return { rows: products, total, next: nextAfter(offset, limit, total) };
    },
    // Undoing a product's only decision leaves no record of it.
    lookUp: async (keys) =>
      (await lookUp(keys, channel)).map((record, at) => {
        const shown = worklist()?.rows.find((row) => row.id === keys[at]);
        return record ?? (shown && { key: shown.id, name: shown.name, state: "reinstated" });
      }),
  };
}

const linkWith = (changes) => link({ ...place, from: "", term: "", ...changes });

function tabs(current) {
  const tab = (name) =>
    h(
      "a",
      { href: linkWith({ tab: name, search: "" }), "aria-current": name === current && "page" },
      say(`tab ${name}`),
    );
  return h("nav.tabs", { "aria-label": say("lists") }, tab("news"), tab("decided"));
}

const nameCell = (row, spellings, example) =>
  h(
    "td.term",
    h(
      "p",
      h("span.name", { lang: "zh", title: row.name }, row.name),
      standing(row, "listed"),
      spellings && h("small.standing", { title: spellings }, say("alsoWritten", spellings)),
    ),
    example && h("p.sample", { lang: "zh", title: example }, example),
  );

/** A search also finds products that are neither new nor rising. */
const newsChip = (list, { new: news }) =>
  (news || !list.source.query.search) && h("span.chip", { class: `news-${news}` }, say(`news ${news ?? "rising"}`));

const otherSpellings = ({ spellings, name }) => spellings.filter((spelling) => spelling !== name);

function reportCells(list, row) {
  const { data } = row;
  return [
    nameCell(row, otherSpellings(data).join(say("comma")), data.example),
    h("td.type", newsChip(list, data)),
    h("td.kind", { lang: "zh", title: data.kind }, data.kind),
    h("td.number", counts(data)),
    h("td.date", day(data.first_seen)),
  ];
}

function describe(list, row) {
  const { data } = row;
  const narrowing = (name) =>
    data[name] && [say(name), h("a", { lang: "zh", href: linkWith({ [name]: data[name] }) }, data[name])];
  const spellings = otherSpellings(data);
  return [
    detailTitle(list, row, "listed"),
    data.new && h("p", newsChip(list, data), " ", say(`about new ${data.new}`)),
    facts(...FILTERS.map(narrowing)),
    facts(
      [say("textsNow"), data.now],
      [say("textsBefore"), data.before],
      [say("firstSeen"), day(data.first_seen) || say("alreadyKnown")],
    ),
    spellings.length > 0 && h("h3", say("spellings")),
    spellings.map((spelling) => h("p.example", { lang: "zh" }, spelling)),
    h("h3", say("example")),
    data.example ? h("p.example", { lang: "zh" }, data.example) : note(say("exampleGone")),
  ];
}

function whyEmpty({ report, query }) {
  if (report.code) {
    const { days, since, end } = report;
    const code = report.code === "no_text" && !end ? "only_baseline" : report.code;
    return [h("h2", say(`notice ${code}`)), h("p", say(`remedy ${code}`, days, since, end))];
  }
  if (![...FILTERS, "search", "type"].some((name) => query[name])) return say("noProducts");
  const clear = () => filter({ brand: "", kind: "", category: "", search: "", new: "" });
  return [h("p", say("noMatches")), button(say("clearFilters"), clear)];
}

function headline({ source: { report, query }, rows }) {
  const isReady = report && !report.code;
  // These stay on screen, and in the pager's count, until the page is turned.
  const decided = rows.filter((row) => !isListed(row.data)).length;
  const amount = () => [
    query.search ? say("productsFound", report.total) : say("productsAmong", report.total, report.texts),
    decided > 0 && say("besideDecided", decided),
  ];
  return h(
    "div.summary",
    h("p", { id: "summary" }, isReady && [report.end && h("b", periodName(report)), h("small", amount())]),
    isReady && report.total > 0 && download(say("exportCsv"), route("/products/export", query)),
  );
}

function filters({ report, query }) {
  const counted = (label, count) => (report && !report.code ? `${label} (${number(count)})` : label);
  const count = (type) => report?.counts[type] ?? 0;
  const types = [
    ["", say("allNews")],
    ...TYPES.map((type) => [type, place.search ? say(`news ${type}`) : counted(say(`news ${type}`), count(type))]),
  ];
  const narrowing = (name) =>
    field(say(name), place[name], (value) => filter({ [name]: value }), { id: name, type: "search", maxlength: 64 });
  return [
    h("div.row.period", periodControls(report?.end)),
    h(
      "div.row.narrowing",
      menu(say("whatIsNew"), types, query.type, (type) => filter({ new: type }), { id: "new" }),
      FILTERS.map(narrowing),
      searchBox(say("searchProducts")),
    ),
  ];
}

function reportView() {
  const list = openList(reportSource());
  const { source } = list;
  return h(
    "div.workbench.products",
    { class: list.isCovered && "open" },
    listCard(list, {
      top: [tabs("news"), headline(list)],
      filters: filters(source),
      columns: [
        ["product"],
        ["whatIsNew", "type"],
        ["kind", "kind"],
        ["beforeAndNow", "number"],
        ["firstSeen", "date"],
      ],
      cells: (row) => reportCells(list, row),
      whyEmpty: () => whyEmpty(source),
    }),
    decisionBar(list),
    detailCard(list, describe, "chooseProduct"),
    mergeDialog(list),
  );
}

function decidedView() {
  const list = openList(decidedSource());
  return h(
    "div.workbench.decided",
    listCard(list, {
      top: tabs("decided"),
      filters: searchBox(say("searchDecided")),
      columns: [["product"], ["decidedAt", "date"]],
      cells: (row) => [nameCell(row), h("td.date", minute(row.data.decided_at))],
      whyEmpty: () => say(place.search ? "noMatches" : "noneDecided"),
    }),
    decisionBar(list),
    h(
      "aside.card.adding.wide",
      { "aria-label": say("tab decided") },
      h("h2", say("tab decided")),
      note(say("decidedHelp")),
    ),
  );
}

export const productsView = () => (place.tab === "decided" ? decidedView() : reportView());
