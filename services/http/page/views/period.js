// The period of a report, which the address holds as `days` and `end`.
import { h } from "../dom.js";
import { filter, place } from "../place.js";
import { say } from "../words.js";
import { button, menu } from "./parts.js";

const PERIODS = [1, 7, 14, 28];

export const periodDays = () => parseInt(place.days) || 7;

export const daysAfter = (day, days) => new Date(Date.parse(day) + days * 864e5).toISOString().slice(0, 10);

export const periodName = ({ start, end }) => (start === end ? end : say("period", start, end));

/** `latest` is the last day that the server chose, if the address names none. */
export function periodControls(latest) {
  const [days, end] = [periodDays(), Date.parse(place.end) ? place.end : latest];
  const step = (label, sign, text) =>
    button(text, () => filter({ end: daysAfter(end, sign * days) }), {
      "aria-label": say(label),
      off: !end || (sign > 0 && !place.end),
    });
  return [
    menu(
      say("periodLength"),
      [...new Set([...PERIODS, days])].map((each) => [String(each), say("days", each)]),
      String(days),
      (chosen) => filter({ days: chosen }),
    ),
    h(
      "div.row",
      step("earlier", -1, "‹"),
      h("input", {
        type: "date",
        "aria-label": say("endDay"),
        value: end ?? "",
        // A date that is still being typed, such as one in the year 0020, is not asked for.
        min: "1970-01-01",
        onchange: ({ target }) => target.validity.valid && filter({ end: target.value }),
      }),
      step("later", 1, "›"),
      place.end && button(say("latest"), () => filter({ end: "" })),
    ),
  ];
}
