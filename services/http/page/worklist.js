// The one owner of the rows on screen, the cursor and the ticks. It never reads the document.
//
// A page of rows is fixed once it is shown: a change in the lexicon rewrites rows in place, and new ones are only
// counted. The cursor and the ticks name rows by id, and only the person's own acts move them.
import { redraw } from "./dom.js";
import { amend, offset, place } from "./place.js";
import { person, session, summary } from "./session.js";
import { outcomeWording, say, some } from "./words.js";
import { noteConflicts, settled, tell, write, writes } from "./writing.js";

export const PAGE_SIZE = 50;

const EXPECTED_STATES = {
  approve: "active",
  reject: "rejected",
  mend: "rejected",
  merge: "merged",
  reinstate: "reinstated",
};

const idOf = (conflict) => conflict.id ?? conflict.term;

/**
 * A `source` has: `key`, which names its filters; `id(data)`; `fits(data)`; `page(offset, {isRefresh})`, which gives
 * `{rows, total, next}`; `lookUp(ids)`; and `decide(call, rows, decision)`. It may have `name(data)`, if people know
 * a row by something else than its id, and `actions`, if they are not those of terms.
 */
export class Worklist {
  /** Each is `{id, name, data, seen, saving}`. `seen` names the last decision that the person knows of. */
  rows = [];
  cursor = null;
  ticked = new Set();
  total = null;
  hasNext = false;
  /** How many rows have come since the page was shown. */
  waiting = 0;
  isLoading = true;
  failure = null;
  /** On a narrow screen, whether the cursor's detail takes the list's place. */
  isOpen = Boolean(place.term);

  #source;
  #channel = place.channel;
  #onCursor;
  #offset = offset();
  #revision = summary().revision;
  #beats;
  #isBusy = false;
  /** Counts the times that the person has moved or ticked, and that they have decided. */
  #choices = 0;
  #decisions = 0;
  #expectedTotal = null;

  constructor(source, onCursor) {
    this.#source = source;
    this.#onCursor = onCursor;
    this.key = source.key;
    this.#load(this.#offset, { wanted: place.term });
  }

  get source() {
    return this.#source;
  }

  get first() {
    return this.#offset;
  }

  get current() {
    return this.rows.find((row) => row.id === this.cursor);
  }

  /** What a decision would act on. */
  get chosen() {
    return this.rows.filter((row) => (this.ticked.size ? this.ticked.has(row.id) : row.id === this.cursor));
  }

  get #isShown() {
    return shown === this;
  }

  async #load(from, { wanted, atEnd = false, unasked = false } = {}) {
    Object.assign(this, { isLoading: !unasked, cursor: null, ticked: new Set() });
    [this.#isBusy, this.#revision, this.#beats] = [true, summary().revision, session.beats];
    redraw();
    try {
      await settled();
      let page = await this.#source.page(from);
      if (!page.rows.length && from > 0) {
        from = Math.max(Math.min(from, page.total ?? 0) - PAGE_SIZE, 0);
        page = await this.#source.page(from);
      }
      // The address may name a term that has since left this page.
      const holds = (id) => page.rows.some((data) => this.#source.id(data) === id);
      const missing = wanted && !holds(wanted);
      const [named] = missing ? await this.#source.lookUp([wanted]) : [];
      // It may be spelled otherwise there, and so be on the page after all.
      if (named) wanted = this.#source.id(named);
      const extra = named && !holds(wanted) ? [named] : [];
      this.rows = [...extra, ...page.rows].map((data) => ({
        id: this.#source.id(data),
        name: (this.#source.name ?? this.#source.id)(data),
        data,
        seen: data.decision?.at ?? 0,
      }));
      Object.assign(this, { total: page.total, hasNext: page.next !== null, waiting: 0, failure: null });
      [this.#offset, this.#expectedTotal] = [from, page.total === null ? null : page.total - this.#staying()];
      const start = this.rows.find((row) => row.id === wanted) ?? this.rows.at(atEnd ? -1 : 0);
      // Rows that appear by themselves are nobody's choice.
      this.cursor = unasked ? null : (start?.id ?? null);
      if (this.#isShown) amend({ from, term: wanted ? this.cursor : "" });
    } catch (failure) {
      Object.assign(this, { rows: [], total: null, hasNext: false, waiting: 0, failure });
    }
    this.isLoading = this.#isBusy = false;
    this.#choices++;
    redraw(this.#onCursor);
  }

  #staying() {
    return this.rows.filter((row) => this.#source.fits(row.data)).length;
  }

  /** Brings the rows up to the lexicon's revision, if they are behind it. */
  async follow() {
    const { revision } = summary();
    const isBehind = revision !== this.#revision || this.failure;
    if (!isBehind || this.#isBusy || this.isLoading || writes.pending || this.#beats === session.beats) return;
    if (!this.rows.length) return this.#load(this.#offset, { unasked: true });
    [this.#isBusy, this.#beats] = [true, session.beats];
    if (await this.#refresh().catch(() => null)) this.#revision = revision;
    this.#isBusy = false;
    redraw();
  }

  /** Gives the page as it would be now, unless a write came between. */
  async #refresh() {
    const [{ rows }, { epoch }] = [this, writes];
    const [page, found] = await Promise.all([
      this.#source.page(this.#offset, { isRefresh: true }),
      this.#source.lookUp(rows.map((row) => row.id)),
    ]);
    if (epoch !== writes.epoch || rows !== this.rows) return null;
    rows.forEach(
      (row, at) => (row.data = found[at] ? { ...found[at], family: row.data.family } : { ...row.data, state: "gone" }),
    );
    const isNew = page.rows.map((data) => !rows.some((row) => row.id === this.#source.id(data)));
    // Rows that slide up from the next page are not news.
    const ahead = !this.hasNext ? isNew : this.#source.regroups ? [] : isNew.slice(0, this.#staying());
    const elsewhere =
      page.total === null || this.#expectedTotal === null ? 0 : page.total - this.#staying() - this.#expectedTotal;
    this.waiting = Math.max(ahead.filter(Boolean).length, elsewhere);
    return { ...page, isNew };
  }

  /** Shows the rows that wait. */
  reload() {
    if (!this.isLoading) this.#load(this.waiting ? 0 : this.#offset);
  }

  previousPage({ atEnd = false } = {}) {
    if (this.#offset > 0 && !this.isLoading) this.#load(Math.max(this.#offset - PAGE_SIZE, 0), { atEnd });
  }

  /** Decided rows have left the listing, so the next page starts earlier than it did. */
  async nextPage() {
    if (!this.hasNext || this.isLoading) return;
    Object.assign(this, { isLoading: true, cursor: null, ticked: new Set() });
    await settled();
    const page = await this.#refresh().catch(() => null);
    const lastShown = page?.isNew.lastIndexOf(false) ?? -1;
    const isUnchanged = page?.next && !page.isNew.includes(true);
    this.#load(isUnchanged ? page.next : this.#offset + Math.min(this.#staying(), lastShown + 1 || Infinity));
  }

  moveTo(id) {
    if (this.isLoading) return;
    this.#choices++;
    this.#putCursor(id);
  }

  #putCursor(id) {
    this.cursor = id;
    if (this.#isShown) amend({ term: id }, { settling: true });
    redraw(this.#onCursor);
  }

  /** Past either end it turns the page, unless that would drop ticks. */
  move(step, { mayTurn }) {
    const row = this.rows[this.cursor === null ? 0 : this.rows.indexOf(this.current) + step];
    if (row) this.moveTo(row.id);
    else if (mayTurn && !this.ticked.size) step > 0 ? this.nextPage() : this.previousPage({ atEnd: true });
  }

  /** Ticks them all, or if they all are ticked, none. */
  tick(rows) {
    if (this.isLoading) return;
    const wereAll = rows.every((row) => this.ticked.has(row.id));
    for (const row of rows) this.ticked[wereAll ? "delete" : "add"](row.id);
    this.#choices++;
  }

  familyOf(row) {
    return this.rows.filter((each) => each === row || (row?.data.family && each.data.family === row.data.family));
  }

  /** Acts on the chosen rows, and moves on at once, so that keys can follow quickly. A merge spares the row `into`. */
  decideChosen(action, isMeant, { into } = {}) {
    const { cursor, ticked } = this;
    const chosen = this.chosen.filter((row) => row.id !== into?.key);
    if (!chosen.length) return;
    this.ticked = new Set();
    const onward = this.rows.slice(this.rows.indexOf(this.current)).find((row) => !chosen.includes(row));
    this.#putCursor(cursor && (onward?.id ?? cursor));
    const [choices, decisions] = [this.#choices, ++this.#decisions];
    const giveBack = (isFailure) => {
      // The next key is meant for whatever the person has chosen since. A failure voids their later decisions too.
      if (this.isLoading || choices !== this.#choices || (!isFailure && decisions !== this.#decisions)) return;
      this.ticked = ticked;
      this.#putCursor(cursor);
    };
    this.decide(chosen, { action, into }, giveBack, isMeant);
  }

  /** `giveBack` restores the person's choice if nothing came of it. `isMeant` is as in `write`. */
  decide(rows, decision, giveBack, isMeant) {
    const expected =
      decision.action === "retype"
        ? { type: decision.type }
        : { state: EXPECTED_STATES[decision.action], decided_by: person(), into: decision.into?.name };
    const end = () => rows.forEach((row) => row.saving === expected && (row.saving = null));
    for (const row of rows) row.saving = expected;
    const overrule = (conflicts) => {
      const seen = new Map(conflicts.map((conflict) => [idOf(conflict), conflict.at]));
      const contested = rows.filter((row) => seen.has(row.id) || decision.action === "mend");
      for (const row of contested) {
        row.seen = seen.get(row.id) ?? row.seen;
        this.ticked.delete(row.id);
      }
      this.decide(contested, { ...decision, seen: { ...decision.seen, ...Object.fromEntries(seen) } });
    };
    const retry = () => {
      for (const row of rows) this.ticked.delete(row.id);
      this.decide(rows, decision, giveBack);
    };
    const seen = { ...decision.seen, ...Object.fromEntries(rows.map((row) => [row.id, row.seen])) };
    write((call) => this.#source.decide(call, rows, { ...decision, seen }), {
      about: () => say("done", say(decision.action), some(rows.map((row) => row.name))),
      channel: this.#channel,
      retry,
      isMeant,
      withdrawn: () => {
        end();
        giveBack(false);
      },
      failed: (failure) => {
        end();
        if (failure) giveBack?.(true);
      },
      done: (outcome) => {
        end();
        const contested = new Set(outcome.conflicts.map(idOf));
        const isVoid = contested.size >= rows.length;
        for (const row of rows) if (!isVoid && !contested.has(row.id)) row.data = { ...row.data, ...expected };
        if (isVoid) giveBack?.(false);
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
