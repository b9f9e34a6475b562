// Small pieces that many views use.
import { request, SLOW } from "../api.js";
import { isRepeat, staysSingle } from "../clicks.js";
import { h, redraw } from "../dom.js";
import { noteFailure } from "../notices.js";
import { amend, offset, place } from "../place.js";
import { session, summary } from "../session.js";
import { failureWording, isForOperator, KNOWN_TYPES, number, say, typeName } from "../words.js";
import { tell, warn } from "../writing.js";

const PRESSED_MILLISECONDS = 400;
const DOWNLOAD_MILLISECONDS = 60_000;

const drafts = new Map();

/** What has been typed into a form of this channel, and not yet sent. */
export function draft(name, blank) {
  const key = `${place.channel}/${name}`;
  return drafts.get(key) ?? drafts.set(key, blank).get(key);
}

/** The value and the setter for a field or a menu that edits `object[name]`. */
export const bound = (object, name) => [object[name], (value) => (object[name] = value)];

/** The distinct terms in what was typed. */
export const termsIn = (text, separator) =>
  [...new Set(text.split(separator).map((term) => term.trim()))].filter(Boolean);

/** One that is `off` stays focusable: a disabled button would drop the focus. */
export const button = (label, onclick, { off = false, ...props } = {}) =>
  h(
    "button",
    { type: "button", "aria-disabled": off || null, onclick: (event) => off || onclick(event), ...props },
    label,
  );

/**
 * A button that changes something. A double click, or a held Enter, does nothing, so a click waits to prove single.
 * With `atOnce`, `change` does the waiting itself: it is given the promise of that proof.
 */
export function act(label, change, { atOnce = false, ...props } = {}) {
  const onclick = async (event) => {
    const isByKey = event.detail === 0;
    if (isByKey) return change();
    if (isRepeat) return;
    if (atOnce) return change(staysSingle());
    event.currentTarget.animate({ opacity: [0.55, 0.55] }, PRESSED_MILLISECONDS);
    if (await staysSingle()) change();
    else warn(() => say("doubleClick"));
    redraw();
  };
  return button(label, onclick, {
    onkeydown: (event) => event.repeat && event.key === "Enter" && event.preventDefault(),
    ...props,
  });
}

/** A plain link would not carry the session. */
export function download(label, url, then) {
  const save = async () => {
    then?.();
    tell(() => say("downloading"));
    try {
      const file = await request(url, { asFile: true, ...SLOW });
      const href = URL.createObjectURL(file);
      Object.assign(document.createElement("a"), { href, download: file.name }).click();
      setTimeout(URL.revokeObjectURL, DOWNLOAD_MILLISECONDS, href);
      tell(() => say("downloaded", file.name));
    } catch (failure) {
      tell(null);
      noteFailure("notDownloaded", failure);
    }
  };
  return button(label, () => isRepeat || save());
}

/** `set` hears nothing of a text that an input method is still composing. */
export function field(label, value, set, { tag = "input", ...props } = {}) {
  const changed = (event) => event.isComposing || set(event.target.value);
  return h(tag, {
    "aria-label": label,
    placeholder: label,
    autocomplete: "off",
    value: value ?? "",
    oninput: changed,
    oncompositionend: changed,
    ...props,
  });
}

export const menu = (label, options, value, set, props) =>
  h(
    "select",
    { "aria-label": label, value: value ?? "", onchange: ({ target }) => set(target.value), ...props },
    options.map(([each, name]) => h("option", { value: each }, name)),
  );

export const typeOptions = (blank, ...more) => [
  ["", blank],
  ...[...new Set([...Object.keys(summary().types), ...more])].filter(Boolean).map((type) => [type, typeName(type)]),
];

/** Shows the label that a field or a menu otherwise gives only to screen readers. */
export const labelled = (control) => h("label.labelled", h("span", control.props["aria-label"]), control);

export function form(submit, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit?.();
  };
  return h("form", { novalidate: true, onsubmit }, content);
}

export const card = (title, ...content) => h("section.card", h("h2", title), content);

export const empty = (...content) => h("div.empty", content);

export const note = (...content) => h("p.note", content);

export const tint = (type) => (KNOWN_TYPES.includes(type) ? `tint-${type}` : "tint-other");

export const chip = (type) => type && h("span.chip", { class: tint(type) }, typeName(type));

export const counts = ({ before, now }) => h("span.counts", `${number(before)} → `, h("b", number(now)));

export const facts = (...pairs) =>
  h(
    "dl.facts",
    pairs
      .filter(Boolean)
      .map(([name, value]) => h("div", h("dt", name), h("dd", typeof value === "number" ? number(value) : value))),
  );

/** The stages of a job, each as `[label, detail]`. The first `done` of them are over, and `now` is the current one. */
export function steps(stages, now, done = now) {
  const step = ([label, detail], at) =>
    h("li", { class: at < done && "done", "aria-current": at === now && "step" }, label, h("small", detail));
  return h("ol.steps", stages.map(step));
}

export const table = (headings, rows) =>
  h(
    "table.plain",
    h(
      "thead",
      h(
        "tr",
        headings.map((heading) => h("th", heading)),
      ),
    ),
    h(
      "tbody",
      rows.map((cells) =>
        h(
          "tr",
          cells.map((cell) => h("td", cell)),
        ),
      ),
    ),
  );

/** The server's own words, which are English and name settings, are folded away for an operator. */
export const technical = (detail) =>
  detail && h("details", h("summary", say("technical")), h("code", { lang: "en" }, detail));

export const failureNote = (failure) =>
  h(
    "div.failure",
    h("p", failureWording(failure)),
    isForOperator(failure) && technical(failure.message),
  );

export const awaited = () => (session.failure ? failureNote(session.failure) : say("loading"));

/** What `show` makes of a reading, or why there is nothing to show yet. */
export function loaded(reading, show) {
  if (reading.data) return h("div", { key: "data" }, show(reading.data));
  return reading.failure ? h("div", { role: "alert" }, failureNote(reading.failure)) : empty(awaited());
}

export const staleNotice = (reading) =>
  reading.isStale && button(say("changedSince"), reading.reload, { class: "notice" });

export function pager({ first, shown, total, previous, next }) {
  const range =
    shown > 0 &&
    `${number(first + 1)}–${number(first + shown)}${total ? ` / ${number(Math.max(total, first + shown))}` : ""}`;
  return h(
    "div.pager",
    h("span", { id: "range" }, range),
    button("‹", previous, { "aria-label": say("previous"), off: !previous }),
    button("›", next, { "aria-label": say("next"), off: !next }),
  );
}

/** For a listing whose offset is in the address. */
export function offsetPager(shown, total, size) {
  const [first, turn] = [offset(), (from) => () => amend({ from })];
  return (
    (first > 0 || total > size) &&
    pager({
      first,
      shown,
      total,
      previous: first > 0 && turn(Math.max(first - size, 0)),
      next: first + size < total && turn(first + size),
    })
  );
}

/** The text with each span, counted in code points, wrapped by `wrap`. */
export function marked(text, spans, wrap = (part) => h("mark", part)) {
  const characters = [...text];
  let done = 0;
  const parts = spans.map((span) => [
    characters.slice(done, span[0]).join(""),
    wrap(characters.slice(span[0], (done = span[1])).join(""), span),
  ]);
  return [parts, characters.slice(done).join("")];
}

/** The `element` matching `selector` that holds all of the selection, and the span of its text that is selected. */
export function selectedIn(selector) {
  const selection = getSelection();
  const range = selection.isCollapsed ? null : selection.getRangeAt(0);
  const element = range?.startContainer.parentElement?.closest(selector);
  if (!element?.contains(range.endContainer)) return {};
  const lead = new Range();
  lead.setStart(element, 0);
  lead.setEnd(range.startContainer, range.startOffset);
  const start = [...lead.toString()].length;
  return { element, start, end: start + [...range.toString()].length };
}

export const highlighted = (text, term) => text.split(term).map((part, at) => [at > 0 && h("mark", term), part]);

export const entities = (text, found) =>
  h(
    "p.tagged",
    { lang: "zh" },
    marked(
      text,
      found.map((entity) => [entity.start, entity.end, entity]),
      (part, [, , { type, fits }]) =>
        h(
          "mark",
          {
            class: [tint(type), fits && "fits"],
            "data-type": fits ? say("fitsType", typeName(type)) : typeName(type),
            title: fits && say("fitsHelp"),
          },
          part,
        ),
    ),
  );

export const words = (cut, isStressed = () => false) =>
  h(
    "span.words",
    { lang: "zh" },
    cut.filter((word) => word.trim()).map((word) => h(isStressed(word) ? "b" : "span", word)),
  );

/** The handlers of an element on which a file may be dropped. */
export const dropping = (take) => ({
  ondragover: (event) => event.dataTransfer.types.includes("Files") && event.preventDefault(),
  ondrop: (event) => {
    if (!event.dataTransfer.files[0]) return;
    event.preventDefault();
    event.stopPropagation();
    take(event.dataTransfer.files[0]);
  },
});

/** A place to drop a file, or to click and choose one. */
export function fileDrop(id, label, take) {
  const onchange = ({ target }) => {
    if (target.files[0]) take(target.files[0]);
    target.value = "";
  };
  return h("label.drop", dropping(take), h("input", { id, type: "file", onchange }), label);
}
