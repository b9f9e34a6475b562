// Words in and out: typed or pasted, imported with a preview, and exported.
import { request, route, SLOW } from "../api.js";
import { h, redraw } from "../dom.js";
import { place, termLink } from "../place.js";
import { read } from "../reading.js";
import { has, KNOWN_TYPES, number, outcomeWording, say, some, typeName } from "../words.js";
import { noteConflicts, tell, write } from "../writing.js";
import {
  act,
  bound,
  button,
  card,
  chip,
  download,
  draft,
  facts,
  failureNote,
  field,
  fileDrop,
  form,
  labelled,
  loaded,
  menu,
  note,
  staleNotice,
  table,
  termsIn,
  typeOptions,
} from "./parts.js";
import { readDelivery } from "./search.js";
import {
  blankUpload,
  choose,
  DICTIONARY,
  fileFailure,
  filePreview,
  fileWarnings,
  keepWarning,
  keptWarnings,
  layoutQuery,
} from "./upload.js";

const MAX_TERMS = 1000;
const TYPING_MILLISECONDS = 200;
const LINES_SHOWN = 200;
const TERMS_NAMED = 20;
const EXPECTED_SKIPS = ["comment", "heading", "total"];
const ALWAYS_COUNTED = ["new", "retyped", "rejected"];
const DICTIONARIES = { jieba: "jieba", ik: "IK", hanlp: "HanLP", pkuseg: "pkuseg", lac: "LAC", synonyms: "Synonyms" };
const TABLES = { csv: "Excel (CSV)", jsonl: "JSON Lines" };
const IMPORT_FORMATS = [
  "words",
  "jieba",
  "ik",
  "hanlp",
  "pkuseg",
  "lac",
  "thuocl",
  "weights",
  "rime",
  "synonyms",
  "csv",
  "tsv",
  "jsonl",
];

// A space parts two Chinese words, but not iPhone from 15. A comma parts terms, but not the thousands in 1,000元券.
const BETWEEN_TERMS = /[\n\r\t，、;；]|(?<!\d),|,(?!\d{3}(?!\d))|(?<=\p{Script=Han})\s+(?=\p{Script=Han})/u;

const formatName = (format) =>
  has(`format ${format}`) ? say(`format ${format}`) : (DICTIONARIES[format] ?? TABLES[format] ?? format);

const warning = (phrase, names, count = names.length) =>
  count > 0 && h("p.warning", say(phrase, some(names, count, TERMS_NAMED)));

const retyping = ({ term, type, type_before: before }) =>
  say("retyping", term, before ? typeName(before) : say("untyped"), typeName(type));

/** Says so if what is added now will not reach IK by itself. */
function ikWarning() {
  const { source, pinned, phase, paused } = readDelivery().data ?? {};
  if (source === "pinned") return h("p.warning", say("ikIsPinned", pinned));
  return source && source !== "live" && (!phase || paused) && note(say(phase ? "paused" : "ikNeedsRelease"));
}

function add(channel, terms, type, seen, then) {
  write((call) => call("/decisions", { body: { action: "add", terms, type: type || null, seen } }), {
    channel,
    done: (outcome) => {
      then?.();
      tell(outcomeWording(outcome));
      noteConflicts(outcome.conflicts, (conflicts) =>
        add(
          channel,
          conflicts.map(({ term }) => term),
          type,
          Object.fromEntries(conflicts.map(({ term, at }) => [term, at])),
        ),
      );
    },
  });
}

function addCard() {
  const entered = draft("add", { text: "", type: "", unfit: [] });
  const terms = termsIn(entered.text, BETWEEN_TERMS);
  const tooLong = terms.filter((term) => [...term].length > 64).map((term) => `${term.slice(0, 12)}…`);
  const fault =
    terms.length > MAX_TERMS ? say("tooManyTerms", MAX_TERMS) : tooLong.length > 0 && say("tooLong", some(tooLong));
  const found =
    terms.length > 0 &&
    !fault &&
    read(route("/lookup"), { body: { terms }, delay: TYPING_MILLISECONDS, follows: "nothing" }).data?.terms;
  const existing = (found || []).map(({ term }) => term).filter(Boolean);
  const retyped = existing.filter(({ type }) => entered.type && type !== entered.type);
  const line = (text, at) => {
    const { term, fits_ik: fitsIk = true } = found?.[at] ?? {};
    const known =
      term &&
      h(
        "a.standing",
        { class: term.state, href: termLink(term.term) },
        say(`state ${term.state}`),
        term.decided_by && ` · ${term.decided_by}`,
      );
    return h("li", h("b", { lang: "zh" }, text), known, !fitsIk && h("small.warning", say("unfitForIk")));
  };
  const submit = () => {
    const [text, url] = [entered.text, route("/lookup")];
    // Whatever was not on show when the button was pressed counts as unseen.
    const seen = Object.fromEntries(terms.map((term, at) => [term, found?.[at].term?.decision?.at ?? 0]));
    add(place.channel, terms, entered.type, seen, async () => {
      if (entered.text === text) entered.text = "";
      const looked = await request(url, { body: { terms } }).catch(() => null);
      entered.unfit = terms.filter((_, at) => looked && !looked.terms[at].fits_ik);
      redraw();
    });
  };
  return card(
    say("addTerms"),
    form(
      null,
      field(say("addHint"), entered.text, (text) => Object.assign(entered, { text, unfit: [] }), {
        tag: "textarea",
        id: "new-terms",
        rows: 4,
      }),
      fault
        ? h("p.warning", fault)
        : h(
            "ul.pending",
            { id: "to-add" },
            terms.slice(0, LINES_SHOWN).map(line),
            terms.length > LINES_SHOWN && h("li", say("more", terms.length - LINES_SHOWN)),
          ),
      warning(
        "willRetype",
        retyped.map(({ term, type }) => retyping({ term, type: entered.type, type_before: type })),
      ),
      warning(
        "willRevive",
        existing.filter(({ state }) => state === "rejected").map(({ term }) => term),
      ),
      menu(say("type"), typeOptions(say("noType"), ...KNOWN_TYPES), ...bound(entered, "type")),
      act(terms.length ? say("addCount", terms.length) : say("add"), submit, {
        id: "add",
        class: "primary",
        off: !terms.length || Boolean(fault),
      }),
    ),
    entered.unfit.length > 0 && h("p.warning", say("addedUnfit", some(entered.unfit))),
    ikWarning(),
  );
}

function position(text) {
  const [unit, at] = text.split(" ").slice(-2);
  return has(`unit ${unit}`) ? say(`unit ${unit}`, at) : at;
}

function fileReport({ format, terms, sample, skipped, has_aliases: hasAliases }) {
  return h(
    "div",
    h("h3", say("readAs", formatName(format.startsWith("a table") ? "table" : format), terms)),
    hasAliases && h("p.warning", say("aliasesNotImported")),
    table(
      [say("position"), say("term"), say("type")],
      sample.map((row) => [
        position(row.position),
        [
          h("b", { lang: "zh" }, row.term),
          row.state !== "active" && h("small.standing.rejected", say(`state ${row.state}`)),
        ],
        chip(row.type),
      ]),
    ),
    skipped.length > 0 &&
      h(
        "details",
        { open: skipped.length <= 10 },
        h("summary", say("skippedLines", skipped.length, Math.min(skipped.length, LINES_SHOWN))),
        table(
          [say("position"), say("text"), say("reason")],
          skipped.slice(0, LINES_SHOWN).map((row) => [position(row.position), row.text, say(`skip ${row.code}`)]),
        ),
      ),
  );
}

function importWording({ effects }) {
  const counts = Object.entries(effects).filter(([, { count }]) => count);
  const part = ([effect, { count }]) => `${say(`effect ${effect}`)} ${number(count)}`;
  return () =>
    counts.length ? say("done", say("action imported"), counts.map(part).join(say("comma"))) : say("nothingChanged");
}

function skippedLines({ files }) {
  const skipped = files.flatMap((file) => file.skipped).filter(({ code }) => !EXPECTED_SKIPS.includes(code));
  const line = (row) => say("skippedLine", position(row.position), row.text, say(`skip ${row.code}`));
  return [
    skipped.length > 0 && say("linesSkipped", skipped.length),
    ...skipped.slice(0, TERMS_NAMED).map(line),
    skipped.length > TERMS_NAMED && say("more", skipped.length - TERMS_NAMED),
  ].filter(Boolean);
}

/** What importing the file would do, by a trial of it, and the button that does it. */
function trial(chosen, suffix) {
  const { file, type } = chosen;
  const [query, warnings] = [{ ...layoutQuery(chosen, DICTIONARY), suffix, type }, keptWarnings("import")];
  const reading = read(route("/import", { ...query, dry_run: true }), { body: file, follows: "nothing", ...SLOW });
  const confirm = () =>
    write((call) => call("/import", { query, body: file, ...SLOW }), {
      done: (report) => {
        if (chosen.file === file) Object.assign(chosen, blankUpload(), { type: "" });
        keepWarning(warnings, file.name, () => skippedLines(report));
        tell(importWording(report));
      },
    });
  const show = ({ changed, unchanged, skipped, files, effects }) => [
    facts(
      ...Object.entries(effects).map(
        ([effect, { count }]) => (count > 0 || ALWAYS_COUNTED.includes(effect)) && [say(`effect ${effect}`), count],
      ),
      unchanged > 0 && [say("alreadySo"), unchanged],
      [say("wouldSkip"), skipped.length],
    ),
    warning("willRetype", effects.retyped.terms.map(retyping), effects.retyped.count),
    warning(
      "willReject",
      effects.rejected.terms.map(({ term }) => term),
      effects.rejected.count,
    ),
    h("div", files.map(fileReport)),
    h(
      "div.row",
      act(say("importCount", changed.length), confirm, { id: "import-now", class: "primary", off: !changed.length }),
      h("small", say("notYetImported")),
      staleNotice(reading),
    ),
  ];
  return h(
    "div",
    { id: "preview" },
    reading.failure ? fileFailure(reading.failure, "import", reading.reload) : loaded(reading, show),
  );
}

function importCard() {
  const chosen = draft("import", { ...blankUpload(), type: "" });
  const { file, options } = chosen;
  const label = file
    ? [h("b", file.name), h("small", say("chooseAnother"))]
    : [h("b", say("dropDictionary")), h("small", say("dictionaryKinds"))];
  const take = (taken) => {
    if (taken.name !== file?.name) chosen.type = "";
    choose(chosen, taken);
  };
  const suffix = file?.name.match(/\.([a-z\d]{1,8})$/i)?.[1];
  const formats = [["", say("automatic")], ...IMPORT_FORMATS.map((format) => [format, formatName(format)])];
  const more = [
    labelled(menu(say("format"), formats, ...bound(options, "format"))),
    labelled(menu(say("typeIfNone"), typeOptions(say("noType"), ...KNOWN_TYPES), ...bound(chosen, "type"))),
  ];
  return card(
    say("importTitle"),
    fileWarnings(keptWarnings("import")),
    fileDrop("import", label, take),
    file &&
      filePreview(chosen, DICTIONARY, { input: "import", query: { suffix }, more, ready: () => trial(chosen, suffix) }),
    file && button(say("cancel"), () => Object.assign(chosen, blankUpload())),
  );
}

function exportCard() {
  const last = draft("export", { format: null });
  const { data: omitted, failure } =
    last.format in DICTIONARIES
      ? read(route("/left-out", { format: last.format, limit: 10 }), { follows: "nothing", ...SLOW })
      : {};
  const offer = (format) => download(formatName(format), route("/export", { format }), () => (last.format = format));
  return card(
    say("exportTitle"),
    note(say("exportHelp")),
    h("div.row", Object.keys({ ...DICTIONARIES, ...TABLES }).map(offer)),
    h(
      "div",
      { role: "status" },
      failure && failureNote(failure),
      omitted?.total > 0 &&
        h(
          "p.warning",
          say(
            "leftOut",
            formatName(last.format),
            some(
              omitted.left_out.map(({ term }) => term),
              omitted.total,
              10,
            ),
          ),
        ),
    ),
  );
}

export const dictionaryView = () =>
  h("div.sheet", h("div.columns", h("div.stack", addCard(), exportCard()), importCard()));
