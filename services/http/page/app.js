// Ties the parts together, and keeps them current.
import { address, channel, get, request } from "./api.js";
import { showUndo, undo } from "./deciding.js";
import { showActivity, showDetail } from "./detail.js";
import { showDictionary } from "./dictionary.js";
import { button, byId, toast } from "./dom.js";
import * as list from "./list.js";
import { showTagging } from "./tagging.js";
import { language, say, translate } from "./words.js";

const POLL_MILLISECONDS = 1000;
const PANELS = { detail: showDetail, tagging: showTagging, dictionary: showDictionary, activity: showActivity };
const KEYS = {
  j: () => list.move(1),
  k: () => list.move(-1),
  ArrowDown: () => list.move(1),
  ArrowUp: () => list.move(-1),
  x: () => list.tick(),
  X: list.tickAll,
  a: () => list.decideChosen("approve"),
  r: () => list.decideChosen("reject"),
  u: undo,
  "/": () => byId("search").focus(),
};

let panel = "detail";
let shown = {};

function openPanel(name) {
  panel = name;
  const tabs = Object.keys(PANELS).map((each) => {
    byId(each).hidden = each !== name;
    return Object.assign(button(say(each), () => openPanel(each)), { ariaCurrent: each === name, value: each });
  });
  byId("panels").replaceChildren(...tabs);
  return channel() && PANELS[name]();
}

async function showChannels() {
  const { channels, default: usual, user } = await request(address("api/channels"));
  const menu = byId("channel");
  if (channels.join() !== [...menu.options].map((option) => option.value).join()) {
    const wanted = [channel(), location.hash.slice(1), usual].find((name) => channels.includes(name));
    menu.replaceChildren(...channels.map((name) => new Option(name, name, false, name === wanted)));
  }
  if (user) Object.assign(byId("person"), { value: user, disabled: true });
}

async function refresh() {
  const name = channel();
  const summary = await get("");
  if (name !== channel()) return;
  Object.assign(byId("status"), { textContent: say("live"), className: "live" });
  if (shown.name === name && shown.revision === summary.revision) return;
  list.showSummary(summary);
  showUndo();
  await (shown.name === name ? list.load() : list.open(summary.review ? "candidate" : "newest"));
  if (panel !== "detail") await PANELS[panel]();
  shown = { name, revision: summary.revision };
}

async function poll() {
  try {
    if (!document.hidden) await showChannels().then(refresh);
  } catch (error) {
    Object.assign(byId("status"), { textContent: error.status ? error.message : say("offline"), className: "offline" });
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

function onKey(event) {
  const isTyping = event.target.matches("input:not([type=checkbox]), textarea, select");
  if (event.key === "Escape") event.target.blur();
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  // A key held down moves, but decides only once.
  if (!(event.repeat && "aru".includes(event.key))) KEYS[event.key]();
}

function switchLanguage() {
  localStorage.language = language() === "zh" ? "en" : "zh";
  shown.revision = null;
  translate();
  openPanel(panel);
  return refresh();
}

const CLICKS = {
  approve: KEYS.a,
  reject: KEYS.r,
  undo,
  "tick-all": list.tickAll,
  previous: list.previousPage,
  next: list.nextPage,
  language: switchLanguage,
};
for (const [id, act] of Object.entries(CLICKS)) byId(id).addEventListener("click", () => act());

byId("search").oninput = () => {
  list.showView();
  return list.restart();
};
byId("type").onchange = ({ target }) => {
  target.blur();
  return list.restart();
};
byId("channel").onchange = ({ target }) => {
  target.blur();
  history.replaceState(null, "", `#${channel()}`);
  byId("type").value = "";
  return list.restart().then(refresh);
};
byId("text").oninput = showTagging;
byId("person").value = localStorage.person ?? "";
byId("person").oninput = ({ target }) => (localStorage.person = target.value);
addEventListener("keydown", onKey);
addEventListener("changed", refresh);
addEventListener("chosen", () => panel === "detail" && showDetail());
addEventListener("unhandledrejection", ({ reason }) => toast(reason.message, true));

translate();
openPanel(panel);
poll();
