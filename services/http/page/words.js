import { PHRASES } from "./phrases.js";

export const KNOWN_TYPES = [
  "brand",
  "product",
  "model",
  "series",
  "person",
  "place",
  "org",
  "work",
  "singer",
  "band",
  "song",
  "album",
];

const TERMS_NAMED = 3;

export const language = () => localStorage.language ?? (navigator.language.startsWith("zh") ? "zh" : "en");

export const switchLanguage = () => (localStorage.language = language() === "zh" ? "en" : "zh");

const numbers = new Intl.NumberFormat("en");

export const number = (value) => numbers.format(value);

export const has = (name) => Object.hasOwn(PHRASES, name);

/** `{0}` is the first value, and `{0|term|terms}` a word that agrees with it. */
export const say = (name, ...values) =>
  PHRASES[name][language() === "zh" ? 0 : 1].replace(/\{(\d)(?:\|(.*?)\|(.*?))?\}/g, (_, at, one, many) => {
    const value = values[at];
    if (one !== undefined) return String(value) === "1" ? one : many;
    return typeof value === "number" ? number(value) : value;
  });

export const typeName = (type) => (has(`type ${type}`) ? say(`type ${type}`) : type);

export const day = (iso) => iso?.slice(0, 10) ?? "";
export const minute = (iso) => iso?.slice(0, 16).replace("T", " ") ?? "";

/** The first few of `count` names. */
export function some(names, count = names.length, most = TERMS_NAMED) {
  const shown = names.slice(0, most).join(say("comma"));
  return count > Math.min(most, names.length)
    ? say("andMore", shown, count, count - Math.min(most, names.length))
    : shown;
}

export const outcomeWording =
  ({ action, changed, skipped }) =>
  () =>
    (changed.length ? say("done", say(`action ${action}`), some(changed)) : say("nothingChanged")) +
    (skipped.length ? say(action === "undone" ? "notUndone" : "skipped", some(skipped)) : "");

/** Whether its value is a parser's own English, which belongs with the details for an operator. */
const quotesParser = (code) => code === "workbook_damaged";

/** Of an error or a notice. One with no code never reached the server, or was answered by a proxy or by a crash. */
export function failureWording({ status, code, values = [] }) {
  if (has(`error ${code}`)) return say(`error ${code}`, ...(quotesParser(code) ? [say("causeBelow")] : values));
  return say(has(`error ${status}`) ? `error ${status}` : status > 501 ? "error 0" : "error other", status);
}

/** Whether the server's own sentence adds what someone needs in order to mend it. */
export const isForOperator = ({ code }) =>
  !has(`error ${code}`) || quotesParser(code) || /^(engine|redis|model$|request$|address$|file$)/.test(code);
