// The one owner of the rows on screen, the cursor and the ticks. It never reads the document.
//
// A page of rows is fixed once it is shown: a change in the lexicon rewrites rows in place, and new ones wait until
// they are asked for. Only the person's own key or click moves the cursor or the ticks, and never a server's reply.
import { redraw } from "./dom.js";
import { noteFailure } from "./notices.js";
import { Pages } from "./paging.js";
import { amend, isDetailOpen, offset, place, showDetail } from "./place.js";
import { ownNames, person, session, summary } from "./session.js";
import { stepWording } from "./undo-stack.js";
import { outcomeWording, say } from "./words.js";
import { noteConflicts, settled, tell, write, writes } from "./writing.js";

/** For each action, its name in the log and the state that it leaves a row in. */
const ACTIONS = {
  add: ["added", "active"],
  approve: ["approved", "active"],
  reject: ["rejected", "rejected"],
  retype: ["retyped"],
  mend: ["mended", "rejected"],
  merge: ["merged", "merged"],
  reinstate: ["reinstated", "reinstated"],
  correct: ["corrected", "corrected"],
  withdraw: ["withdrawn", "withdrawn"],
};
const NO_PAGE = { rows: [], from: 0, hasNext: false };

const idOf = (conflict) => conflict.id ?? conflict.term;

/** What the person decided under an earlier name is no news to them, though the server takes it for someone else's. */
function seenOf({ seen, data: { decision } }) {
  return decision && decision.by !== person() && ownNames().includes(decision.by) ? decision.at : seen;
}

/**
 * A `source` has:
 * - `key`, which names its filters; `id(data)`; and `fits(data)`, whether a row belongs in the listing.
 * - `page(offset, {limit, shown, isRefresh})`, which gives `{rows, total, next}`; and `lookUp(ids)`.
 * - `decide(call, rows, decision)`.
 * It may have `name(data)`, if people know a row by something else than its id; `actions`, if they are not approving
 * and rejecting; `kept`, the fields of a row that `lookUp` does not give; `pageSize`; `hasDetail`; and `hasNoCursor`.
 * One that `regroups` its rows after each decision also has `arrivals(page)`, the ids that are new since its first page.
 */
export class Worklist {
  cursor = null;
  ticked = new Set();
  /** Whether the last row has been decided, so that the cursor has gone past it. */
  isPastEnd = false;
  /** The data of the rows that have come since the page was shown. */
  waiting = [];
  hasMoreWaiting = false;
  isLoading = true;
  failure = null;

  #source;
  #channel = place.channel;
  #onCursor;
  #pages;
  #page = NO_PAGE;
  #revision;
  #beats;
  #isBusy = false;
  /** Counts the pages asked for, so that a slow one cannot replace one that was asked for later. */
  #turns = 0;

  constructor(source, onCursor) {
    this.#source = source;
    this.#onCursor = onCursor;
    this.key = source.key;
    this.#start(offset(), { wanted: place.term });
  }

  get source() {
    return this.#source;
  }

  /** Each is `{id, name, data, seen}`. It may be `saving`, `unsaved` or `isNew`. */
  get rows() {
    return this.#page.rows;
  }

  get first() {
    return this.rows.length && this.#pages.before(this.#page);
  }

  get total() {
    return this.#pages?.total ?? null;
  }

  get hasNext() {
    return this.#page.hasNext;
  }

  get current() {
    return this.rows.find((row) => row.id === this.cursor);
  }

  /** On a narrow screen, whether the cursor's detail takes the list's place. */
  get isCovered() {
    return Boolean(this.#source.hasDetail && this.current && isDetailOpen());
  }

  /** Ticks count only while the list is on show. */
  get actsOnTicks() {
    return this.ticked.size > 0 && !this.isCovered;
  }

  /** What every action acts on. */
  get chosen() {
    return this.rows.filter((row) => (this.actsOnTicks ? this.ticked.has(row.id) : row.id === this.cursor));
  }

  get #isShown() {
    return shown === this;
  }

  #beginLoading(isLoading = true) {
    Object.assign(this, { isLoading, cursor: null, ticked: new Set(), isPastEnd: false });
    redraw();
    return ++this.#turns;
  }

  /** Forgets the pages so far. Rows that appear `unasked` are nobody's choice, so they get no cursor. */
  async #start(from, { wanted, unasked = false } = {}) {
    const [turn, pages] = [this.#beginLoading(!unasked), new Pages(this.#source)];
    [this.#isBusy, this.#revision, this.#beats] = [true, summary().revision, session.beats];
    await settled();
    const loaded = await pages.first(from, wanted).catch((failure) => ({ failure, page: NO_PAGE }));
    this.#isBusy = false;
    if (turn !== this.#turns) return;
    const { page, failure = null } = loaded;
    this.#pages = pages;
    Object.assign(this, { waiting: [], failure });
    const row = page.rows.find(({ id }) => id === loaded.wanted) ?? page.rows[0];
    this.#show(page, unasked ? null : row?.id, { isNamed: Boolean(wanted) });
  }

  /** The address names the cursor's row only if the person has chosen it. */
  #show(page, cursor, { isNamed = false } = {}) {
    this.#turns++;
    this.#page = page;
    const waiting = this.waiting.filter((data) => !page.rows.some((row) => row.id === this.#source.id(data)));
    Object.assign(this, { cursor: cursor ?? null, ticked: new Set(), isPastEnd: false, isLoading: false, waiting });
    if (this.#isShown && !this.failure) amend({ from: page.from, term: isNamed ? this.cursor : "" });
    redraw(this.#onCursor);
  }

  /** Shows the page before or after this one. `load` adds it, if it has not been shown yet. */
  async #turn(step, load, { atEnd = false } = {}) {
    let page = this.#pages.all[this.#pages.all.indexOf(this.#page) + step];
    if (page) {
      this.#revision = null;
    } else {
      const turn = this.#beginLoading();
      await settled();
      page = await load().catch((failure) => noteFailure("notLoaded", failure));
      if (turn !== this.#turns) return;
    }
    this.#show(page ?? this.#page, page?.rows.at(atEnd ? -1 : 0).id);
    this.isPastEnd = !page && step > 0;
  }

  nextPage() {
    if (this.hasNext && !this.isLoading) this.#turn(1, () => this.#pages.append());
  }

  previousPage(options) {
    if (this.first > 0 && !this.isLoading) this.#turn(-1, () => this.#pages.prepend(), options);
  }

  /** Brings the rows up to the lexicon's revision, if they are behind it. */
  async follow() {
    const { revision } = summary();
    const isBehind = revision !== this.#revision || this.failure;
    if (!isBehind || this.#isBusy || this.isLoading || writes.pending || this.#beats === session.beats) return;
    if (!this.rows.length) return this.#start(offset(), { unasked: true });
    [this.#isBusy, this.#beats] = [true, session.beats];
    const [{ rows }, { epoch }] = [this, writes];
    const latest = await this.#pages.reread(this.#page).catch(() => null);
    this.#isBusy = false;
    if (latest && epoch === writes.epoch && rows === this.rows) {
      rows.forEach((row, at) => this.#update(row, latest.found[at]));
      latest.recount();
      [this.waiting, this.hasMoreWaiting, this.#revision] = [latest.arrivals, latest.hasMoreArrivals, revision];
    }
    redraw();
  }

  #update(row, found) {
    const kept = Object.fromEntries((this.#source.kept ?? []).map((name) => [name, row.data[name]]));
    row.data = found ? { ...found, ...kept } : { ...row.data, state: "gone" };
  }

  /** Puts the rows that wait at the top of this page, wherever they rank. If none waits, it starts afresh. */
  showWaiting() {
    if (this.isLoading) return;
    if (!this.waiting.length) return this.#start(0);
    this.#insert(this.waiting);
    [this.waiting, this.#revision] = [[], null];
  }

  #insert(added) {
    const rows = added.map((data) => ({ ...this.#pages.rowOf(data), isNew: true }));
    this.#page.rows = [...rows, ...this.rows];
    // An empty list may be loading by itself.
    this.#turns++;
    this.moveTo(rows[0].id);
  }

  /** Adds what the person has typed, and shows it at once. `ids` are those that its row may have already. */
  add(data, ids, options) {
    const known = this.rows.find((row) => ids.includes(row.id));
    const canShow = !this.isLoading && this.#page !== NO_PAGE;
    if (known) this.moveTo(known.id);
    else if (canShow) this.#insert([data]);
    const row = known ?? (canShow ? this.rows[0] : new Pages(this.#source).rowOf(data));
    this.decide([row], { action: "add" }, options);
  }

  moveTo(id) {
    if (this.isLoading || this.#source.hasNoCursor) return;
    Object.assign(this, { cursor: id, isPastEnd: id === null });
    if (this.#isShown) amend({ term: id }, { settling: true });
    redraw(this.#onCursor);
  }

  /** Past either end it turns the page, unless that would drop ticks. */
  move(step, { mayTurn }) {
    const from = this.isPastEnd ? this.rows.length : this.rows.indexOf(this.current);
    const row = this.rows[from < 0 ? 0 : from + step];
    if (row) this.moveTo(row.id);
    else if (mayTurn && !this.ticked.size) step > 0 ? this.nextPage() : this.previousPage({ atEnd: true });
  }

  /** Ticks them all, or if they all are ticked, none. */
  tick(rows) {
    if (this.isLoading || this.isCovered) return;
    const wereAll = rows.every((row) => this.ticked.has(row.id));
    for (const row of rows) this.ticked[wereAll ? "delete" : "add"](row.id);
  }

  familyOf(row) {
    return this.rows.filter((each) => each === row || (row?.data.family && each.data.family === row.data.family));
  }

  /**
   * Gives a function that returns to this page, cursor and ticks, and says whether it could.
   * Given a `row`, it puts the cursor there instead, and leaves the ticks as they are then.
   */
  wayBack() {
    const [page, { cursor, isPastEnd, isCovered }, ticked] = [this.#page, this, [...this.ticked]];
    return (row) => {
      if (!this.#isShown || !this.#pages?.all.includes(page) || this.#source.hasNoCursor) return false;
      const ticksNow = page === this.#page ? this.ticked : [];
      if (page !== this.#page) this.#revision = null;
      this.#show(page, row ? row.id : cursor, { isNamed: true });
      Object.assign(this, { ticked: new Set(row ? ticksNow : ticked), isPastEnd: isPastEnd && !row });
      showDetail(isCovered);
      return true;
    };
  }

  /** Acts on the chosen rows, and moves on at once, so that keys can follow quickly. A merge spares the row `into`. */
  decideChosen(decision, isMeant) {
    const chosen = this.chosen.filter((row) => row.id !== decision.into?.key);
    if (!chosen.length) return;
    this.decide(chosen, decision, { isMeant });
    // Rows that have only been given a type are still to be decided.
    if (decision.action === "retype") return;
    if (this.actsOnTicks) this.ticked = new Set();
    else this.ticked.delete(this.cursor);
    if (!this.current) return;
    const onward = this.rows.slice(this.rows.indexOf(this.current)).find((row) => !chosen.includes(row));
    this.moveTo(onward?.id ?? null);
    if (!onward) showDetail(false);
  }

  /**
   * `isMeant` and `failed` are as in `write`, and `saved` is called if the decision stands.
   * `shows` is what it changes in a row, beside the state.
   */
  decide(rows, decision, { isMeant, failed, saved, shows, goBack = this.wayBack() } = {}) {
    const [[action, state], by] = [ACTIONS[decision.action], person()];
    const expected = state ? { state, decided_by: by, into: decision.into?.name, ...shows } : { type: decision.type };
    const end = () => rows.forEach((row) => row.saving === expected && (row.saving = null));
    for (const row of rows) Object.assign(row, { saving: expected, unsaved: null });
    const overrule = (conflicts) => {
      const seen = new Map(conflicts.map((conflict) => [idOf(conflict), conflict.at]));
      const contested = rows.filter((row) => seen.has(row.id) || decision.action === "mend");
      for (const row of contested) row.seen = seen.get(row.id) ?? row.seen;
      const knowing = { ...decision, seen: { ...decision.seen, ...Object.fromEntries(seen) } };
      this.decide(contested, knowing, { saved, shows, goBack });
    };
    const seen = { ...decision.seen, ...Object.fromEntries(rows.map((row) => [row.id, seenOf(row)])) };
    const names = rows.map((row) => row.name);
    write((call) => this.#source.decide(call, rows, { ...decision, seen }), {
      about: stepWording(action, names),
      channel: this.#channel,
      retry: () => this.decide(rows, decision, { saved, shows, goBack }),
      goBack: () => goBack(),
      showUndone: () => goBack(rows[0]),
      isMeant,
      withdrawn: () => {
        end();
        goBack();
      },
      failed: ({ mayBeSaved }) => {
        end();
        // The mark goes once the row has another decision, as when a save that was not confirmed did take effect.
        for (const row of rows) row.unsaved = { mayBeSaved, decidedAt: row.data.decision?.at };
        failed?.();
      },
      done: (outcome) => {
        end();
        const contested = new Set(outcome.conflicts.map(idOf));
        const isVoid = contested.size >= rows.length;
        const change = { ...expected, ...(outcome.changed.length && { decision: { action, by, at: outcome.at } }) };
        for (const row of rows) if (!isVoid && !contested.has(row.id)) row.data = { ...row.data, ...change };
        if (!isVoid) saved?.();
        noteConflicts(outcome.conflicts, overrule);
        tell(isVoid ? () => say("nothingChanged") : outcomeWording(outcome));
      },
    });
  }
}

let shown = null;

export const worklist = () => shown;

export function showWorklist(source, onCursor) {
  if (shown?.key !== source.key) shown = new Worklist(source, onCursor);
  shown.follow();
  return shown;
}

export function closeWorklist() {
  shown = null;
}
