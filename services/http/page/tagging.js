import { latestOnly, send } from "./api.js";
import { byId, make, marked, segmented, tinted } from "./dom.js";
import { say, typeName } from "./words.js";

function entity(text, [, , type]) {
  const mark = tinted(make("mark", { className: "entity" }, text), type);
  mark.dataset.type = typeName(type);
  return mark;
}

export const showTagging = latestOnly(
  async () => {
    const text = byId("text").value.toWellFormed();
    if (!text.trim()) return [];
    const [tagged, cut] = await Promise.all(["/tag", "/segment"].map((path) => send("POST", path, { texts: [text] })));
    const spans = tagged.entities[0].map(({ start, end, type }) => [start, end, type]);
    return [
      make("h3", {}, say("entities")),
      make("p", { className: "tagged" }, marked(text, spans, entity)),
      make("h3", {}, say("segmentation")),
      segmented(cut.words[0]),
    ];
  },
  (parts) => byId("tagged").replaceChildren(...parts),
);
