// The pages of a listing that a person has been shown. Decided rows leave the server's listing and others join it,
// so offsets alone would skip some rows and repeat others. Here each row is on one page, and stays there.

export const PAGE_SIZE = 50;

const MOST_READ_AT_ONCE = 1000;

/** A page is `{rows, from, hasNext}`, where `from` is about the listing's offset of its first row. */
export class Pages {
  all = [];
  /** Those in the listing, and those that have left it since they were shown. Null if the listing is not counted. */
  total = null;

  #source;
  #size;
  /** For a person who started further on, the ids of the rows just before theirs. Decisions shift offsets, but not these. */
  #earlier = [];
  /** The offset that the first of those had. */
  #earlierFrom = 0;

  constructor(source) {
    this.#source = source;
    this.#size = source.pageSize ?? PAGE_SIZE;
  }

  get #start() {
    return this.all[0]?.from ?? 0;
  }

  get #rows() {
    return this.all.flatMap((page) => page.rows);
  }

  /** How many rows come before a page. */
  before(page) {
    return this.all.slice(0, this.all.indexOf(page)).reduce((sum, { rows }) => sum + rows.length, this.#start);
  }

  /** `seen` names the last decision on it that the person knows of. */
  rowOf(data) {
    const { id, name = id } = this.#source;
    return { id: id(data), name: name(data), data, seen: data.decision?.at ?? 0 };
  }

  /** The ids in `passed` count as shown. */
  async #ask(from, limit, { isRefresh = false, passed = [] } = {}) {
    const shown = new Set([...passed, ...this.#rows.map((row) => row.id)]);
    const reply = await this.#source.page(from, { limit: Math.min(limit, MOST_READ_AT_ONCE), shown, isRefresh });
    const isShown = reply.rows.map((data) => shown.has(this.#source.id(data)));
    return { ...reply, from, isShown, unshown: reply.rows.filter((_, at) => !isShown[at]) };
  }

  #count({ total }) {
    this.total = total === null ? null : total + this.#rows.filter((row) => !this.#source.fits(row.data)).length;
  }

  /** The page to start on. It holds the row `wanted`, if there is one, and the reply's `wanted` is that row's id. */
  async first(from, wanted) {
    const earlierFrom = Math.max(from - MOST_READ_AT_ONCE, 0);
    const earlier = from > 0 ? (await this.#ask(earlierFrom, from - earlierFrom)).rows.map(this.#source.id) : [];
    // Decisions since the address was made may have moved its row up, and with it those that were still to come.
    if (earlier.includes(wanted)) from = Math.min(from, earlierFrom + earlier.indexOf(wanted));
    let reply = await this.#ask(from, this.#size);
    if (!reply.rows.length && from > 0) {
      reply = await this.#ask(Math.max(Math.min(from, reply.total ?? 0) - this.#size, 0), this.#size);
    }
    [this.#earlier, this.#earlierFrom] = [earlier.slice(0, Math.max(reply.from - earlierFrom, 0)), earlierFrom];
    const rows = reply.rows.map((data) => this.rowOf(data));
    const holds = (id) => rows.some((row) => row.id === id);
    // The address may name a row that has since left this page, or spell it otherwise.
    const [named] = wanted && !holds(wanted) ? await this.#source.lookUp([wanted]) : [];
    if (named) wanted = this.#source.id(named);
    if (named && !holds(wanted)) rows.unshift(this.rowOf(named));
    this.all = [{ rows, from: reply.from, hasNext: reply.next !== null }];
    this.#count(reply);
    return { page: this.all[0], wanted };
  }

  /** Adds the page after the last, of rows that have not been shown. Gives nothing if none is left. */
  async append() {
    const last = this.all.at(-1);
    const { rows, from, hasNext, reply } = await (this.#source.regroups ? this.#restOfQueue() : this.#rowsAfter(last));
    if (this.all.at(-1) !== last) return null;
    this.#count(reply);
    last.hasNext = rows.length > 0;
    if (rows.length) this.all.push({ rows: rows.map((data) => this.rowOf(data)), from, hasNext });
    return last.hasNext ? this.all.at(-1) : null;
  }

  /** A listing that regroups its rows leaves out those that are `shown` by itself. */
  async #restOfQueue() {
    const reply = await this.#ask(Math.min(this.#earlierFrom, this.#start), this.#size, { passed: this.#earlier });
    const from = this.#start + this.#rows.filter((row) => this.#source.fits(row.data)).length;
    return { rows: reply.unshown, from, hasNext: reply.next !== null, reply };
  }

  async #rowsAfter(page) {
    const ask = (from) => this.#ask(from, 2 * this.#size, { passed: this.#earlier });
    const floor = Math.min(this.#earlierFrom, this.#start);
    let reply = await ask(page.from);
    // Rows of earlier pages may have left the listing too. Go back until it starts with one that has been passed.
    while (reply.from > floor && !reply.isShown[0]) reply = await ask(Math.max(reply.from - this.#size, floor));
    const found = new Map();
    let from;
    for (;;) {
      if (reply.unshown.length) from ??= reply.from + reply.isShown.indexOf(false);
      for (const data of reply.unshown) found.set(this.#source.id(data), data);
      if (found.size >= this.#size || reply.next === null) break;
      reply = await ask(reply.next);
    }
    const rows = [...found.values()].slice(0, this.#size);
    return { rows, from, hasNext: found.size > this.#size || reply.next !== null, reply };
  }

  /** Adds the page before the first, for a person who started further on. */
  async prepend() {
    const [[first], from] = [this.all, Math.max(this.#start - this.#size, 0)];
    const { unshown } = await this.#ask(from, this.#start - from);
    if (this.all[0] !== first) return null;
    if (unshown.length) this.all.unshift({ rows: unshown.map((data) => this.rowOf(data)), from, hasNext: true });
    else first.from = from;
    return unshown.length ? this.all[0] : null;
  }

  /** Gives `found`, the data of the page's rows as they are now, and `arrivals`, that of up to a page of new rows. */
  async reread(page) {
    const { regroups, arrivals, lookUp } = this.#source;
    const offsets = regroups ? [0] : [...new Set([this.#start, page.from])];
    const [replies, found] = await Promise.all([
      Promise.all(offsets.map((from) => this.#ask(from, regroups ? 1 : page.rows.length + this.#size, { isRefresh: true }))),
      lookUp(page.rows.map((row) => row.id)),
    ]);
    const shown = new Set(this.#rows.map((row) => row.id));
    const ids = [...new Set(arrivals?.(replies[0]) ?? replies.flatMap((reply) => this.#passedOver(reply)))].filter(
      (id) => !shown.has(id),
    );
    const arrived = ids.length ? await lookUp(ids.slice(0, this.#size)) : [];
    const listed = new Map(replies.flatMap((reply) => reply.rows).map((data) => [this.#source.id(data), data]));
    return {
      found,
      arrivals: arrived.filter(Boolean).map((data) => ({ ...listed.get(this.#source.id(data)), ...data })),
      hasMoreArrivals: ids.length > this.#size,
      recount: () => this.#count(replies[0]),
    };
  }

  /** The ids of the rows that no later page would show. Those that slide up from the next page are not news. */
  #passedOver({ rows, from, isShown }) {
    const isAtEnd = !this.all.at(-1).hasNext;
    const isPushedOut = from === 0 && !isShown.includes(true) && this.#rows.some((row) => this.#source.fits(row.data));
    const stop = isAtEnd || isPushedOut ? rows.length : isShown.lastIndexOf(true) + 1;
    // For a person who started further on, the rows before theirs are not news either.
    const start = this.#start > 0 ? Math.max(isShown.indexOf(true), 0) : 0;
    return rows.slice(start, stop).map(this.#source.id);
  }
}
