// The address owns the channel, the view, its filters and the open term: #product/terms?tab=active&term=岚朵薇
import { redraw } from "./dom.js";

// Browsers ignore a flood of changes to the address, as from a key held down.
const SETTLING_MILLISECONDS = 50;

const NARROW = matchMedia("(width < 1000px)");

export let place = read();
let timer;
/** The filters that each view last had, by channel. */
const lastFilters = new Map();
/** Opening a detail adds a step for the Back button. The step before is a "list", and its own is "open" or "closed". */
let step = history.state;
let isOpen = arrivesOpen();

function read() {
  const [path, query] = location.hash.slice(1).split(/\?(.*)/s);
  const [channel, view] = path.split("/");
  return { ...Object.fromEntries(new URLSearchParams(query)), channel, view: view || "terms" };
}

function arrivesOpen() {
  return Boolean(place.term) && !["list", "closed"].includes(history.state);
}

export function link({ channel = place.channel, view = place.view, ...filters }) {
  const query = String(new URLSearchParams(Object.entries(filters).filter(([, value]) => value)));
  return `#${channel}/${view}${query && "?"}${query}`;
}

export const termLink = (term) => link({ view: "terms", search: term, term });

const listLink = (where) => link({ ...where, from: "", term: "" });

/** To a view as it was left, with its query and filters. From within the view, to the view without them. */
export const viewLink = (view) => (view !== place.view && lastFilters.get(link({ view }))) || link({ view });

/** Changes a part of the address, with no new step for the Back button. */
export function amend(changes, { settling = false } = {}) {
  place = { ...place, ...changes };
  const write = () => history.replaceState(step, "", link(place));
  clearTimeout(timer);
  if (settling) timer = setTimeout(write, SETTLING_MILLISECONDS);
  else write();
  redraw();
}

/** Another filter starts from the first page. */
export function filter(changes) {
  showDetail(false);
  amend({ from: "", term: "", ...changes });
}

export const offset = () => Math.min(Math.max(parseInt(place.from) || 0, 0), 1e9);

/** Whether a row's detail takes the place of its list, as it does on a narrow screen. */
export const isDetailOpen = () => isOpen && NARROW.matches;

export function showDetail(open) {
  if (open === isOpen || (open && !NARROW.matches)) return;
  isOpen = open;
  if (open && step !== "closed") {
    history.replaceState("list", "", link(place));
    history.pushState((step = "open"), "", link(place));
  } else if (open || step === "open") {
    history.replaceState((step = open ? "open" : "closed"), "", link(place));
  }
}

// Between a list and its detail, Back and Forward keep the rows, the cursor and the ticks.
addEventListener("popstate", () => {
  const from = step;
  step = history.state;
  clearTimeout(timer);
  if (!from || !step || (from === "list") === (step === "list") || listLink(read()) !== listLink(place)) return;
  isOpen = step === "open";
  amend({});
  // The person had closed the detail already, and means to leave the list.
  if (from === "closed") history.back();
});
NARROW.addEventListener("change", () => redraw());

export const onArrival = (act) =>
  addEventListener("hashchange", () => {
    if (read().channel === place.channel && link(read()) === link(place)) return;
    lastFilters.set(link({}), listLink(place));
    place = read();
    isOpen = arrivesOpen();
    act();
    redraw();
  });
