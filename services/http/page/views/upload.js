// A file on its way to the server: how it will be read, which a person can change first, and what was passed over.
import { Failure, route, SLOW } from "../api.js";
import { h } from "../dom.js";
import { read } from "../reading.js";
import { failureWording, say, some } from "../words.js";
import { awaited, bound, button, draft, empty, failureNote, field, labelled, menu } from "./parts.js";

const SETTLING_MILLISECONDS = 200;
const ROWS_SHOWN = 3;
const COLUMNS_NAMED = 8;
const ENCODINGS = { "utf-8": "UTF-8", gb18030: "GBK", big5: "Big5", "utf-16-le": "UTF-16" };
const DATE_ORDERS = ["ymd", "dmy", "mdy"];
const YEAR = /^(\d{4})?$/;

/**
 * What a file of each kind is sent to. `roles` gives each role that a person may choose its parameter,
 * and the most columns that it takes. The first role must have a column.
 */
export const TEXTS = {
  path: "/files/layout",
  maxBytes: 64e6,
  showsLines: true,
  roles: { text: ["field", 20], time: ["ts_field", 2], author: ["author_field", 1] },
};
export const DICTIONARY = {
  path: "/import/layout",
  maxBytes: 8e6,
  roles: { term: ["field", 1], type: ["type_field", 1], state: ["state_field", 1] },
};

/** The state of one upload. `columns` has the names that a person has given to some roles. */
export const blankUpload = () => ({ file: null, options: {}, columns: {}, layouts: [] });

/** What was chosen for one file is not meant for the next, but it is for the same file once mended. */
export function choose(upload, file) {
  if (upload.file?.name !== file.name) Object.assign(upload, blankUpload());
  Object.assign(upload, { file, layouts: [] });
}

/** The parameters that say how to read the file. */
export function layoutQuery({ options, columns }, { roles }) {
  const named = Object.entries(columns).map(([role, names]) => [roles[role][0], names.length ? names : "none"]);
  return { ...options, ...Object.fromEntries(named) };
}

/** Only of this sheet's columns, since the server wants every name in one sheet, and a file may have been mended. */
function namesOf(role, { columns }, { columns: all }) {
  const names = columns[role] ?? all.filter((column) => column.role === role).map(({ name }) => name);
  return names.filter((name) => all.some((column) => column.name === name));
}

function roleOf(column, upload) {
  const chosen = Object.keys(upload.columns).find((role) => upload.columns[role].includes(column.name));
  return chosen ?? (column.role in upload.columns ? "" : (column.role ?? ""));
}

/** A role that is full gives up its earliest column. Roles that are not touched stay with the server's judgement. */
function assign(upload, { roles }, layout, name, wanted) {
  for (const [role, [, most]] of Object.entries(roles)) {
    const names = namesOf(role, upload, layout);
    if (role === wanted) upload.columns[role] = [...names.filter((each) => each !== name), name].slice(-most);
    else if (names.includes(name)) upload.columns[role] = names.filter((each) => each !== name);
  }
}

const nameOf = ({ name }, layout) => (layout.has_header ? name : say("columnNumber", name));

/** Such as "Text: 标题, 正文 · Time: 日期 · Not read: 备注". */
function inOneLine(layout, upload, kind) {
  const byRole = Map.groupBy(layout.columns, (column) => roleOf(column, upload) || "none");
  const roles = new Set([...Object.keys(kind.roles), ...[...byRole.keys()].filter((role) => role !== "none"), "none"]);
  const part = (role) => {
    const names = byRole.get(role).map((column) => nameOf(column, layout));
    return say("done", say(`role ${role}`), some(names, names.length, COLUMNS_NAMED));
  };
  return h(
    "p.roles",
    [...roles]
      .filter((role) => byRole.has(role))
      .map(part)
      .join(" · "),
  );
}

function columnLine(column, at, layout, upload, kind) {
  const role = roleOf(column, upload);
  const name = nameOf(column, layout);
  // A role such as a brand's follows the channel's settings, and cannot be taken away here.
  const others = role && !(role in kind.roles) ? [role] : [""];
  const choices = [...others, ...Object.keys(kind.roles)].map((each) => [each, say(`role ${each || "none"}`)]);
  return h(
    "li",
    { class: role && "read" },
    h("div", h("b", { lang: "zh" }, name), " ", h("small", say(`holds ${column.holds}`))),
    menu(say("roleOf", name), choices, role, (wanted) => assign(upload, kind, layout, column.name, wanted)),
    cells(layout.rows.map((row) => row[at])),
  );
}

const cells = (texts) =>
  h(
    "div.cells",
    { lang: "zh" },
    texts.slice(0, ROWS_SHOWN).map((text) => h("p.sample", { title: text }, text || "–")),
  );

/** What is not read of a file, or is assumed, as lines. */
export function passedOver({ empty: blank, undated, unreadable, bad_rows: badRows, notices, columns }) {
  const hasTime = columns.some(({ role }) => role === "time");
  return [
    ...notices.map(failureWording),
    blank > 0 && say("rowsEmpty", blank),
    hasTime && undated > 0 && say("rowsUndated", undated),
    unreadable > 0 && say("rowsUnreadable", unreadable),
    ...badRows.map(failureWording),
    badRows.length > 0 && unreadable > badRows.length && say("more", unreadable - badRows.length),
  ].filter(Boolean);
}

const list = (lines) =>
  lines.length > 0 &&
  h(
    "ul.warning",
    lines.map((line) => h("li", line)),
  );

function sheet(layout, upload, kind, isCurrent) {
  const { columns, rows, question } = layout;
  const isUndated = "time" in kind.roles && layout.texts > 0 && layout.undated === layout.texts;
  return h(
    "div.layout",
    layout.sheet && h("h3", say("sheet", layout.sheet)),
    question && h("p.warning", { id: "file-question", role: "alert" }, failureWording(question)),
    columns.length > 0 && !question && inOneLine(layout, upload, kind),
    columns.length > 0
      ? h(
          "ul.file-columns",
          { class: columns.length > COLUMNS_NAMED && "many" },
          columns.map((column, at) => columnLine(column, at, layout, upload, kind)),
        )
      : kind.showsLines &&
          rows.length > 0 &&
          h("div", h("h3", say(`layout ${layout.format}`)), cells(rows.map(([text]) => text))),
    isCurrent && !question && list(passedOver(layout)),
    isCurrent && isUndated && h("p.note", say("fileUndated")),
  );
}

/** The year and the order of dates are asked for only where they have come up. */
function settings({ options, layouts }, failure, more) {
  const codes = [failure, ...layouts.flatMap((each) => [each.question, ...each.notices])].map((each) => each?.code);
  const hasComeUp = (name) =>
    name in options || layouts.some((each) => each[name]) || codes.some((code) => code?.startsWith(name));
  const automatic = ["", say("automatic")];
  const orders = DATE_ORDERS.map((order) => [order, say(`order ${order}`)]);
  return h(
    "div.options",
    labelled(menu(say("encoding"), [automatic, ...Object.entries(ENCODINGS)], ...bound(options, "encoding"))),
    more,
    hasComeUp("year") &&
      labelled(
        field(say("year"), options.year, (year) => YEAR.test(year) && (options.year = year), {
          inputmode: "numeric",
          maxlength: 4,
          placeholder: say("automatic"),
        }),
      ),
    hasComeUp("date_order") &&
      labelled(menu(say("dateOrder"), [automatic, ...orders], ...bound(options, "date_order"))),
  );
}

/** A browser keeps a file as it was when chosen, so one that has been mended since must be chosen again. */
export const fileFailure = (failure, input, retry) =>
  h(
    "div.file-failure",
    { role: "alert" },
    failureNote(failure),
    ["file_changed", "too_large"].includes(failure.code)
      ? button(say("chooseAgain"), () => document.getElementById(input).click())
      : button(say("retry"), retry),
  );

/**
 * `input` is the id of the file's field, `query` has its name or suffix, and `more` are further fields for `options`.
 * `ready` draws what follows once the layout is settled.
 */
export function filePreview(upload, kind, { input, query, more, ready }) {
  const [required] = Object.keys(kind.roles);
  const isLacking = upload.columns[required]?.length === 0;
  const ask = () =>
    read(route(kind.path, { ...query, ...layoutQuery(upload, kind) }), {
      body: upload.file,
      follows: "nothing",
      delay: SETTLING_MILLISECONDS,
      ...SLOW,
    });
  const tooLarge =
    upload.file.size > kind.maxBytes && new Failure(413, { code: "too_large", values: [kind.maxBytes / 1e6] });
  const { data, failure, reload } = tooLarge ? { failure: tooLarge } : isLacking ? {} : ask();
  // The columns stay on show while the server reads the file another way, and if it then fails.
  upload.layouts = data?.layouts ?? upload.layouts;
  const isSettled = data?.layouts.every(({ question }) => !question);
  return h(
    "div.file-preview",
    { id: "file-preview", "aria-busy": !(data || failure || isLacking) },
    !tooLarge && settings(upload, failure, more),
    h(
      "div",
      upload.layouts.map((layout) => sheet(layout, upload, kind, Boolean(data))),
    ),
    Object.keys(upload.columns).length > 0 && button(say("columnsAutomatic"), () => (upload.columns = {})),
    isLacking && h("p.warning", { role: "alert" }, say(`choose ${required}`)),
    failure ? fileFailure(failure, input, reload) : !data && !isLacking && empty(awaited()),
    isSettled && h("div", ready(data.layouts)),
  );
}

/** What was passed over in files that have been read. `lines` words it, in the language of the moment. */
export function keepWarning(kept, name, lines) {
  if (lines().length) kept.push({ name, lines });
}

export const keptWarnings = (view) => draft(`warnings ${view}`, []);

/** Each stays until it is dismissed. */
export function fileWarnings(kept) {
  const one = ({ name, lines }, at) =>
    h(
      "div.warning.kept",
      h("b", say("passedOverIn", name)),
      h(
        "ul",
        lines().map((line) => h("li", line)),
      ),
      button(say("dismiss"), () => kept.splice(at, 1)),
    );
  return h("div", { id: "file-warnings", role: "status" }, kept.map(one));
}
