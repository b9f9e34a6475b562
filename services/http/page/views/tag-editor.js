// A text whose tags a person fixes: select some of it, or click a tag, and choose a type. Offsets are code points.
import { h, redraw } from "../dom.js";
import { isStopped } from "../notices.js";
import { say, typeName } from "../words.js";
import { act, bound, button, draft, entities, field, form, note, selectedIn } from "./parts.js";

const CHARACTERS_AROUND = 4;

export const isType = (name) => /^[\p{L}\p{N}_.-]{1,32}$/u.test(name);

/** Each editor's state, by its id. `tags` is null until the person changes one. */
const edits = () => draft("tag edits", new Map());

function select(edit, start, end) {
  const characters = [...edit.text];
  while (start < end && !characters[start].trim()) start++;
  while (start < end && !characters[end - 1].trim()) end--;
  const words = characters.slice(start, end).join("");
  if (words && !words.includes("\n")) Object.assign(edit, { selected: { start, end }, words });
}

document.addEventListener("selectionchange", () => {
  const { element, start, end } = selectedIn(".editable");
  if (!element) return;
  select(edits().get(element.dataset.editor), start, end);
  redraw();
});

/** For those who cannot select. Enter goes on to the next place where the words stand. */
function find(edit, words, from = 0) {
  const after = [...edit.text].slice(0, from).join("").length;
  const [at] = [edit.text.indexOf(words, after), edit.text.indexOf(words)].filter((each) => each >= 0);
  edit.selected = null;
  if (at !== undefined) {
    const start = [...edit.text.slice(0, at)].length;
    select(edit, start, start + [...words].length);
  }
  edit.words = words;
}

function choices(edit, tags, types) {
  const { start, end } = edit.selected;
  const others = tags.filter((tag) => tag.end <= start || end <= tag.start);
  const current = tags.find((tag) => tag.start === start && tag.end === end);
  const give = (type) => {
    for (const tag of tags) if (!others.includes(tag)) edit.touched.add(tag.type);
    if (type) edit.touched.add(type);
    edit.tags = [...others, ...(type ? [{ start, end, type }] : [])].sort((a, b) => a.start - b.start);
    getSelection().removeAllRanges();
  };
  const newType = edit.newType.trim();
  const characters = [...edit.text];
  return h(
    "div.type-choices",
    h(
      "p",
      { lang: "zh" },
      characters.slice(Math.max(start - CHARACTERS_AROUND, 0), start).join(""),
      h("mark", characters.slice(start, end).join("")),
      characters.slice(end, end + CHARACTERS_AROUND).join(""),
    ),
    h(
      "div.row",
      { role: "group", "aria-label": say("type") },
      [...new Set([...types, ...edit.touched])].map((type) =>
        button(typeName(type), () => give(type), { "aria-pressed": type === current?.type }),
      ),
    ),
    form(
      null,
      field(say("newType"), ...bound(edit, "newType"), { maxlength: 32 }),
      button(say("useType"), () => give(newType), { off: !isType(newType) }),
      button(say("removeTag"), () => give(null), { class: "no", off: others.length === tags.length }),
    ),
    newType && !isType(newType) && note(say("typeRule")),
  );
}

/**
 * `save` is given the tags, the types that were added or removed, and `{isMeant, saved}`: the promise of `act`, and what
 * to call once they are stored. If `found` `isReread` after a save, it shows from then on.
 */
export function tagEditor({ id, text, found, types, save, isSaved, isReread, beside }) {
  const key = `${id} ${text}`;
  const blank = { text, tags: null, touched: new Set(), selected: null, words: "", newType: "" };
  const edit = edits().get(key) ?? edits().set(key, blank).get(key);
  const tags = edit.tags ?? found;
  const reset = () => Object.assign(edit, blank);
  const onclick = ({ target, currentTarget }) => {
    const tag = tags[[...currentTarget.querySelectorAll("mark")].indexOf(target)];
    if (tag && getSelection().isCollapsed) select(edit, tag.start, tag.end);
  };
  const submit = (isMeant) => {
    const sent = edit.tags;
    const settle = () => (isReread ? reset() : (edit.saved = sent));
    // The choices close now. If they closed when the reply came, the texts below would move under the person's hand.
    Object.assign(edit, { selected: null, words: "" });
    // Whatever was changed while the save was on its way stays on show.
    save(tags, [...edit.touched], { isMeant, saved: () => edit.tags === sent && settle() });
  };
  const isChanged = edit.tags && edit.tags !== (isSaved && edit.saved);
  return h(
    "div.editor",
    { key },
    h("div.editable", { "data-editor": key, onclick }, entities(text, tags)),
    form(
      () => find(edit, edit.words, (edit.selected?.start ?? -1) + 1),
      field(say("wordsToTag"), edit.words, (words) => find(edit, words), { lang: "zh" }),
      isChanged && button(say("cancel"), reset),
      act(say(isChanged ? "saveTags" : isSaved ? "tagsSaved" : "tagsAreRight"), submit, {
        class: isChanged ? "primary" : "yes",
        atOnce: true,
        off: (isSaved && !isChanged) || isStopped(),
      }),
      beside,
    ),
    edit.selected ? choices(edit, tags, types) : edit.words.trim() && note(say("notInText")),
  );
}
