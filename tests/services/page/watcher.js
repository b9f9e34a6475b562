// Runs before the page's own scripts. It notes what the document shows at each key and click, and what is then sent,
// and it makes saves slow, fail or conflict. It knows nothing of the page's state: only the document and the requests.
function watch(fates) {
  const SPEED_UP = 4;
  const KEYS = { a: "approve", r: "reject", u: "undo" };
  const BUTTONS = { approve: "approve", reject: "reject", "set-type": "retype", "merge-now": "merge", undo: "undo" };
  const LABELS = {
    Overrule: "repeat",
    "Try again": "repeat",
    Withdraw: "withdraw",
    Save: "correct",
    "All are right": "correct",
  };
  const INPUTS = ["keydown", "mousedown", "click", "input", "change", "hashchange", "popstate"];

  const log = (window.watched = { events: [], faults: [], notices: [], saves: 0, inFlight: 0 });
  const one = (selector) => document.querySelector(selector);
  const visible = (selector, root = document) =>
    [...root.querySelectorAll(selector)].filter((each) => each.checkVisibility());
  const texts = (selector, root = document) => [...root.querySelectorAll(selector)].map((each) => each.textContent);

  // The page's own waits pass sooner, so that more happens in a short test.
  const later = setTimeout.bind(window);
  window.setTimeout = (act, milliseconds, ...values) => later(act, milliseconds / SPEED_UP, ...values);
  const sleep = (milliseconds) => new Promise((resolve) => later(resolve, milliseconds));

  /** The rows that a person would take an action to be for, and whether they can be seen. */
  function shownRows() {
    if (!one("#rows")?.checkVisibility()) return { names: texts("#detail h2"), sight: "in" };
    const ticked = texts("#rows .item:has(input:checked) .name");
    const cursor = one("#rows [aria-current=true]");
    if (ticked.length || !cursor) return { names: ticked, sight: "in" };
    const [row, frame] = [cursor, one("#rows")].map((each) => each.getBoundingClientRect());
    const top = frame.top + one("#rows thead").offsetHeight;
    const isOut = row.bottom <= top || row.top >= frame.bottom;
    return {
      names: texts(".name", cursor),
      sight: isOut ? "out" : row.top >= top && row.bottom <= frame.bottom ? "in" : "edge",
    };
  }

  const cursorName = () => texts("#rows [aria-current=true] .name").join();
  let isAnswered = false;
  /** The cursor's row, if the key that is down decides it. */
  let decidedRow = null;

  function note(action, event, details = shownRows()) {
    const isStopped = Boolean(one("#trouble"));
    const gesture = { action, ...details, bar: one("#chosen")?.textContent, undo: one(".next-undo")?.textContent };
    // A click on a notice's button takes effect with the next key at the latest, and that may be this one.
    log.events.push({
      ...gesture,
      stopped: isStopped && (isAnswered ? "perhaps" : "yes"),
      isClick: event.type === "click",
    });
  }

  function onKey(event) {
    const action = KEYS[event.key];
    const isInField = event.target.closest(
      "input:not([type=checkbox]), textarea, select, form, dialog, body:not(:has(:focus))",
    );
    decidedRow = null;
    if (!action || !one("#rows") || isInField || (action !== "undo" && !one(`#${action}`))) return;
    note(action, event);
    const { names, sight, stopped } = log.events.at(-1);
    if (action !== "undo" && sight === "in" && stopped !== "yes" && names.includes(cursorName())) {
      decidedRow = cursorName();
    }
  }

  // Judged once the key is over, since it may first set off a "Try again" that was just clicked, and only then decide.
  function afterKey() {
    if (decidedRow && decidedRow === cursorName() && !one("#trouble")) {
      log.faults.push(`the cursor stayed on ${decidedRow}, so the next key would reverse its decision`);
    }
    decidedRow = null;
  }

  function onClick(event) {
    const button = event.target.closest("button:not([aria-disabled])");
    const action = button && (BUTTONS[button.id] ?? LABELS[button.textContent]);
    const editor = button?.closest(".editor");
    if (!action) return;
    if (event.detail > 1) return;
    if (action === "repeat") {
      log.events.push({ action, notice: button.closest(".row").parentElement.textContent });
      isAnswered = true;
    } else if (editor) {
      const tags = action === "correct" ? texts(".tagged mark", editor) : undefined;
      note(action, event, { names: texts(".tagged", editor), sight: "in", with: tags });
    } else if (action === "merge") {
      const [into] = texts("#merging .choice:has(:checked) .name");
      note(action, event, { names: shownRows().names.filter((name) => name !== into), sight: "in", with: into });
    } else {
      note(action, event, { ...shownRows(), with: action === "retype" ? one("#retype").value : undefined });
    }
  }

  function onPress(event) {
    const last = log.events.findLast((each) => !each.path);
    if (event.detail > 1 && last?.isClick) last.isDouble = true;
  }

  const listeners = { keydown: onKey, keyup: afterKey, click: onClick, mousedown: onPress };
  for (const [type, listener] of Object.entries(listeners)) addEventListener(type, listener, { capture: true });

  const look = () => ({
    rows: texts("#rows .item .name, #corrected .tagged").join(),
    cursor: cursorName(),
    ticks: texts("#rows .ticked .name").join(),
    isLoading: Boolean(one("[aria-busy=true]")),
    isMerging: Boolean(one("#merge-now")),
    notice: one("#trouble")?.textContent,
  });
  let before = look();
  new MutationObserver(() => {
    const now = look();
    // The page draws in a microtask of the event that changed it, so that event is still the current one.
    const isByPerson = INPUTS.includes(window.event?.type) || (before.isMerging && !now.isMerging);
    const wasAskedFor = before.isLoading || !before.rows;
    for (const part of ["rows", "cursor", "ticks"]) {
      if (now[part] !== before[part] && !isByPerson && !wasAskedFor) {
        log.faults.push(`the ${part} went by themselves from "${before[part]}" to "${now[part]}"`);
      }
    }
    if (before.notice && !now.notice && !isByPerson && !isAnswered)
      log.faults.push(`a notice went by itself: ${before.notice}`);
    if (now.notice && now.notice !== before.notice) log.notices.push(now.notice);
    if (!now.notice) isAnswered = false;
    before = now;
  }).observe(document, { subtree: true, childList: true, attributes: true, characterData: true });

  const send = fetch.bind(window);
  window.fetch = async (url, options) => {
    const [, path] =
      new URL(url).pathname.match(/\/channels\/[^/]+\/(decisions|aliases|products\/decisions|corrections.*|undo)$/) ??
      [];
    if (!path || options.method !== "POST") return send(url, options);
    const [fate, milliseconds] = fates[log.saves++ % fates.length];
    const request = { path, body: JSON.parse(options.body), fate };
    log.events.push(request);
    log.inFlight++;
    try {
      await sleep(milliseconds);
      if (fate === "cut off") throw new TypeError("Failed to fetch");
      if (fate === "refused") return Response.json({ detail: "Out of order" }, { status: 500 });
      if (fate === "conflict" && path !== "undo") {
        const theirs = new URL(url);
        theirs.searchParams.set("by", "Bo");
        await send(theirs, { ...options, body: JSON.stringify({ ...request.body, seen: {} }) });
      }
      const response = await send(url, options);
      request.reply = await response.clone().json();
      if (fate === "reply lost") throw new TypeError("Failed to fetch");
      return response;
    } finally {
      log.inFlight--;
    }
  };

  /** The middle of one of the elements that match, if a click there would hit it. `share` picks which, from 0 to 1. */
  window.aimAt = (selector, share) => {
    const found = visible(selector);
    const element = found[Math.floor(share * found.length)];
    element?.scrollIntoView({ block: "nearest" });
    const box = element?.getClientRects()[0];
    const point = box && [box.x + box.width / 2, box.y + box.height / 2];
    return point && element.contains(document.elementFromPoint(...point)) ? point : null;
  };
}
