// The panel that takes the lexicon elsewhere and brings words in: IK, exports, imports and releases.
import { address, channelAddress, get, latestOnly, send } from "./api.js";
import { decide, report } from "./deciding.js";
import { button, byId, make, shortTime, toast } from "./dom.js";
import { say } from "./words.js";

const DICTIONARIES = { jieba: "jieba", ik: "IK", hanlp: "HanLP", pkuseg: "pkuseg", lac: "LAC" };
const TABLES = { csv: "Excel (CSV)", jsonl: "JSON Lines" };
const SIGNS = { added: "+", removed: "−", retyped: "~" };

async function warnOfOmissions(format) {
  const { total, left_out } = await get("/left-out", { format, limit: 5 });
  if (total) toast(say("leftOut", total, left_out.map(({ term }) => term).join(" ")), true);
}

function exportLink([format, name]) {
  const onclick = () => void (format in DICTIONARIES && warnOfOmissions(format));
  return make("a", { className: "button", href: channelAddress("/export", { format }), download: "", onclick }, name);
}

async function compare(name) {
  const { total, differences } = await get(`/releases/${name}/diff`, { limit: 200 });
  const words = differences.map(({ change, term }) => make("span", { className: change }, SIGNS[change] + term));
  byId("difference").replaceChildren(make("h3", {}, say("differences", total)), make("span", { className: "words" }, words));
}

function releaseLine({ name, terms, ts, pinned }) {
  const pin = async () => showReleases(await send("PUT", "/pin", { release: pinned ? null : name }));
  const rollBack = async () => confirm(say("confirmRollBack", name)) && report(await send("POST", `/releases/${name}/rollback`));
  return make(
    "li",
    {},
    make("b", { title: shortTime(ts) }, name),
    make("span", {}, say("terms", terms.toLocaleString())),
    button(say(pinned ? "unpin" : "pin"), pin, pinned ? "yes" : ""),
    button(say("compare"), () => compare(name)),
    button(say("rollBack"), rollBack),
  );
}

const showReleases = (releases) => byId("releases").replaceChildren(...releases.map(releaseLine));

export const showDictionary = latestOnly(
  () => Promise.all([get(""), get("/releases")]),
  ([summary, releases]) => {
    byId("ik").value = address(summary.ik_path.slice(1));
    byId("exports").replaceChildren(...Object.entries({ ...DICTIONARIES, ...TABLES }).map(exportLink));
    byId("difference").replaceChildren();
    showReleases(releases);
  },
);

function onSubmit(id, act) {
  byId(id).onsubmit = async (event) => {
    event.preventDefault();
    await act(event.target.elements[0].value.trim());
    event.target.reset();
  };
}

onSubmit("add", (term) => decide("add", [term]));
onSubmit("cut", async (name) => showReleases(await send("POST", "/releases", { name })));
byId("ik").onfocus = ({ target }) => target.select();
byId("import").onchange = async ({ target }) => {
  const [file] = target.files;
  const suffix = file.name.match(/\.([a-z\d]{1,8})$/i)?.[1] ?? "txt";
  report(await send("POST", "/import", file, { suffix }).finally(() => (target.value = "")));
};
