// Text in: a file or a paste to be mined, with its progress; and a box that tags whatever is typed.
import { request, route, SLOW } from "../api.js";
import { h, redraw } from "../dom.js";
import { link } from "../place.js";
import { read } from "../reading.js";
import { poll, summary } from "../session.js";
import { say } from "../words.js";
import { ownText } from "./corrections.js";
import {
  act,
  bound,
  button,
  card,
  draft,
  dropping,
  entities,
  field,
  fileDrop,
  form,
  loaded,
  note,
  steps,
  words,
} from "./parts.js";
import {
  blankUpload,
  choose,
  fileFailure,
  filePreview,
  fileWarnings,
  keepWarning,
  keptWarnings,
  layoutQuery,
  passedOver,
  TEXTS,
} from "./upload.js";

const MAX_TAGGED_CHARACTERS = 20_000;
const TYPING_MILLISECONDS = 150;
const PATIENCE_MILLISECONDS = 120_000;
const PASTED = "pasted.txt";
const STAGES = ["reading", "mining", "finished"];

const upload = () => draft("upload", { ...blankUpload(), text: "", stage: null });

const termCount = () => Object.values(summary().sizes).reduce((sum, size) => sum + size, 0);

const isBusy = ({ stage }) => ["reading", "mining"].includes(stage);

/** An upload's progress stays on show to its end, though terms come before that, and its warnings until dismissed. */
export const isFirstRun = () =>
  termCount() === 0 || (upload().isFirst && (isBusy(upload()) || keptWarnings("texts").length > 0));

async function send() {
  const job = upload();
  if (isBusy(job)) return;
  const { file } = job;
  const url = route("/files", { ...layoutQuery(job, TEXTS), name: file.name });
  const warnings = keptWarnings("texts");
  Object.assign(job, { stage: "reading", failure: null, stored: null, isFirst: termCount() === 0 });
  try {
    const stored = await request(url, { body: file, ...SLOW });
    if (file.name === PASTED) job.text = "";
    keepWarning(warnings, file.name, () => stored.layouts.flatMap(passedOver));
    Object.assign(job, blankUpload(), { stored, stage: "mining", left: stored.windows, movedAt: Date.now() });
  } catch (failure) {
    Object.assign(job, { failure, stage: null });
  }
  redraw();
}

function take(file) {
  const job = upload();
  if (isBusy(job)) return;
  choose(job, file);
  Object.assign(job, { stage: null, failure: null });
}

/** What is pasted is on show already, so it needs no preview unless it is refused. */
function sendPasted() {
  take(new File([upload().text], PASTED));
  send();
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
    stage === "mining" && Date.now() - job.movedAt > PATIENCE_MILLISECONDS && h("p.warning", say("miningStalled")),
    stage === "finished" && job.parked > 0 && h("p.warning", say("parked", job.parked)),
    stage === "finished" &&
      (termCount()
        ? h(
            "a.button.primary",
            { href: link({ view: "terms" }), onclick: () => (job.isFirst = false) },
            say("seeTerms"),
          )
        : h("p.warning", say("nothingFound"))),
  ];
}

function preview(job) {
  const ready = (layouts) => {
    const texts = layouts.reduce((sum, layout) => sum + layout.texts, 0);
    return [
      job.failure && fileFailure(job.failure, "texts", send),
      h(
        "div.row",
        act(texts ? say("readTexts", texts) : say("readFile"), send, { id: "read-file", class: "primary" }),
        h("small", say("notYetRead")),
      ),
    ];
  };
  return [
    filePreview(job, TEXTS, { input: "texts", query: { name: job.file.name }, ready }),
    button(say("cancel"), () => Object.assign(job, blankUpload())),
  ];
}

const pasting = (job) =>
  form(
    null,
    field(say("pasteTexts"), ...bound(job, "text"), { tag: "textarea", id: "pasted", rows: 5 }),
    act(say("findTerms"), sendPasted, { id: "mine", class: "primary", off: !job.text.trim() }),
  );

function uploading() {
  const job = upload();
  const label = job.file
    ? [h("b", job.file.name), h("small", say("chooseAnother"))]
    : [h("b", say("dropTexts")), h("small", say("textKinds"))];
  return [
    h("div", { id: "progress", role: "status" }, job.stage && progress(job)),
    fileWarnings(keptWarnings("texts")),
    !isBusy(job) && h("div", fileDrop("texts", label, take), job.file ? preview(job) : pasting(job)),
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
  const ask = (path) => read(route(path), { body: { texts: [text] }, delay: TYPING_MILLISECONDS, ...SLOW });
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
