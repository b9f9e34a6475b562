// Text in: a file or a paste to be mined, with its progress; and a box that tags whatever is typed.
import { Failure, request, route, SLOW } from "../api.js";
import { h, redraw } from "../dom.js";
import { link } from "../place.js";
import { read } from "../reading.js";
import { poll, summary } from "../session.js";
import { say } from "../words.js";
import { ownText } from "./corrections.js";
import {
  act,
  bound,
  card,
  draft,
  dropping,
  entities,
  failureNote,
  field,
  fileDrop,
  fileOptions,
  form,
  loaded,
  note,
  steps,
  words,
} from "./parts.js";

const MAX_FILE_BYTES = 64e6;
const MAX_TAGGED_CHARACTERS = 20_000;
const TYPING_MILLISECONDS = 150;
const PATIENCE_MILLISECONDS = 120_000;
const PASTED = "pasted.txt";
const STAGES = ["reading", "mining", "finished"];

const upload = () => draft("upload", { text: "", options: {}, file: null, stage: null });

const termCount = () => Object.values(summary().sizes).reduce((sum, size) => sum + size, 0);

/** An upload's progress stays on show to its end, though terms come before that. */
export const isFirstRun = () =>
  termCount() === 0 || (upload().isFirst && ["reading", "mining"].includes(upload().stage));

async function send(file) {
  const job = upload();
  if (job.stage === "reading") return;
  const url = route("/files", { ...job.options, name: file.name });
  Object.assign(job, { file, stage: "reading", failure: null, stored: null, isFirst: termCount() === 0 });
  try {
    if (file.size > MAX_FILE_BYTES) throw new Failure(413, { code: "too_large", values: [MAX_FILE_BYTES / 1e6] });
    const stored = await request(url, { body: file, ...SLOW });
    if (file.name === PASTED) job.text = "";
    Object.assign(job, { stored, stage: "mining", options: {}, left: stored.windows, movedAt: Date.now() });
  } catch (failure) {
    Object.assign(job, { failure, stage: null });
  }
  redraw();
}

/** What was chosen for a file that failed is not meant for the next. */
function take(file) {
  upload().options = {};
  send(file);
}

function follow(job) {
  const { data } = read(route("/progress"), { follows: "clock" });
  if (!data) return;
  if (data.windows !== job.left) Object.assign(job, { left: data.windows, movedAt: Date.now() });
  if (data.windows || job.isEnding) return;
  // The summary must be as new as the progress before the result is told.
  job.isEnding = true;
  poll().then(() => {
    Object.assign(job, { stage: "finished", parked: data.parked, isEnding: false });
    redraw();
  });
}

function progress(job) {
  if (job.stage === "mining") follow(job);
  const { stage, stored, left } = job;
  const { active, candidate } = summary().sizes;
  const windows = stored && Math.max(stored.windows, left, 1);
  const details = {
    reading: stored ? say("textsRead", stored.texts) : job.file.name,
    mining: stage === "mining" && say("windowsDone", windows - left, windows),
    finished: stage === "finished" && say("termsFound", active, candidate),
  };
  const stages = STAGES.map((name) => [say(`stage ${name}`), details[name]]);
  const now = STAGES.indexOf(stage);
  return [
    steps(stages, now, stage === "finished" ? stages.length : now),
    stage !== "finished" &&
      h("progress", {
        key: stage,
        value: stored ? (windows - left) / windows : null,
        "aria-label": say(`stage ${stage}`),
      }),
    stored?.repeated > 0 && note(say("repeated", stored.repeated)),
    stored?.unreadable > 0 && h("p.warning", say("unreadable", stored.unreadable)),
    stage === "mining" && Date.now() - job.movedAt > PATIENCE_MILLISECONDS && h("p.warning", say("miningStalled")),
    stage === "finished" && job.parked > 0 && h("p.warning", say("parked", job.parked)),
    stage === "finished" &&
      (termCount()
        ? h("a.button.primary", { href: link({ view: "terms" }) }, say("seeTerms"))
        : h("p.warning", say("nothingFound"))),
  ];
}

function uploading() {
  const job = upload();
  const isBusy = ["reading", "mining"].includes(job.stage);
  return [
    h("div", { id: "progress", role: "status" }, job.stage && progress(job)),
    job.failure &&
      h(
        "div",
        { role: "alert" },
        failureNote(job.failure),
        form(
          () => send(job.file),
          h("div.options", fileOptions(job.options)),
          act(say("retry"), () => send(job.file)),
        ),
      ),
    !isBusy &&
      h(
        "div",
        fileDrop("texts", [h("b", say("dropTexts")), h("small", say("textKinds"))], take),
        form(
          null,
          field(say("pasteTexts"), ...bound(job, "text"), { tag: "textarea", id: "pasted", rows: 5 }),
          act(say("findTerms"), () => take(new File([job.text], PASTED)), {
            id: "mine",
            class: "primary",
            off: !job.text.trim(),
          }),
        ),
      ),
  ];
}

export const firstRun = () =>
  h(
    "div.sheet.first-run",
    dropping(take),
    h(
      "section.card",
      h("h2", say("welcome")),
      h("p.lead", say("welcomeHelp")),
      uploading(),
      note(say("orDictionary"), " ", h("a", { href: link({ view: "dictionary" }) }, say("importTitle"))),
    ),
  );

function taggingCard() {
  const entered = draft("tagging", { text: "" });
  const whole = [...entered.text.toWellFormed()];
  const text = whole.slice(0, MAX_TAGGED_CHARACTERS).join("");
  const ask = (path) => read(route(path), { body: { texts: [text] }, delay: TYPING_MILLISECONDS });
  return card(
    say("tagTitle"),
    field(say("tagHint"), ...bound(entered, "text"), { tag: "textarea", id: "text", rows: 5 }),
    whole.length > MAX_TAGGED_CHARACTERS && h("p.warning", say("cutShort", MAX_TAGGED_CHARACTERS, whole.length)),
    text.trim() &&
      h(
        "div",
        { id: "tagged" },
        h("h3", say("entities")),
        loaded(ask("/tag"), (reply) => entities(text, reply.entities[0])),
        h("a", { href: link({ view: "corrections" }), onclick: () => (ownText().text = text) }, say("fixTags")),
        h("h3", say("segmentation")),
        loaded(ask("/segment"), (reply) => words(reply.words[0])),
      ),
  );
}

export const textsView = () =>
  h("div.sheet", dropping(take), h("div.columns", card(say("addTexts"), uploading()), taggingCard()));
