"""Random keys and clicks against slow, failing and conflicting saves, in every list where people decide.

A seed fixes the choice of moves and of failures. The timing is the machine's, so two runs of one seed may differ.
For a longer search: PLAY_SEEDS=20 pytest tests/services/page/test_random_play.py
"""

import json
import os
import random
import uuid
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.services.page.conftest import NARROW, WIDE
from tests.services.trends.conftest import appliances
from tests.support import eventually
from tests.texts import invented_brands

WATCHER = Path(__file__).with_name("watcher.js").read_text()
SEEDS = int(os.environ.get("PLAY_SEEDS", "1"))
SAVES = 7 if SEEDS == 1 else 20
MOST_MOVES = 3000
NAMES = list(dict.fromkeys(invented_brands(130, seed=2)))[:112]
FATES = ["saved", "saved", "saved", "conflict", "cut off", "refused", "reply lost"]
LOGGED_AS = {
    "approve": "approved",
    "reject": "rejected",
    "retype": "retyped",
    "merge": "merged",
    "correct": "corrected",
    "withdraw": "withdrawn",
}

# A move is some keys, or a list of things to click in turn.
LIST_MOVES = [
    *["a", "r", "a r", "r r r", "a a r", "j", "k", "x", "x j x", "x j", "u", "u u", "n", "o", "Escape"],
    *["Shift+X", "ArrowRight", "ArrowLeft", "ArrowRight r", "search", "scroll", "double click"],
    *[
        ["#reject"],
        ["#approve"],
        ["#undo"],
        [".item .name"],
        [".item .tick"],
        [".item .tick", ".item .name", "#reject"],
    ],
    *[[".item:last-child .name", "#reject", "#approve"], [".pager button"], [".title button"], ["#waiting"]],
]
TERM_MOVES = [*LIST_MOVES, "set type", "set type", "f"]
EDITOR_MOVES = [
    *[["#corrected .no"], ["#corrected .no", "#corrected .no"], ["#suggested .yes"], ["#undo"], [".pager button"]],
    *[[f"{card} mark", ".type-choices .row button", ".editor .primary"] for card in ("#corrected", "#suggested")],
    ["#waiting"],
]
NOTICE_MOVES = ["a", "r", "u", "Escape", ["#reject"], ["#corrected .no"], ["#trouble button"], ["#trouble button"]]


@pytest.fixture(scope="module")
def catalogue(service):
    with service.api("catalogue") as api:
        rows = "\n".join(map(json.dumps, appliances(new_models=54)))
        api.post("files", params={"name": "goods.jsonl"}, content=rows).raise_for_status()
        eventually(lambda: not api.get("progress").json()["windows"])
    return "catalogue"


def terms(api):
    api.post("decisions", json={"action": "add", "terms": NAMES[:56]}).raise_for_status()
    return "terms?tab=active", TERM_MOVES


def queue(api):
    api.post("releases", json={"name": "empty"})
    goods = [brand + kind for brand in NAMES[:14] for kind in ("面膜", "雨伞", "口红", "水杯")]
    api.post("decisions", json={"action": "add", "terms": goods}).raise_for_status()
    api.post("releases/empty/rollback").raise_for_status()
    return "terms?tab=queue", TERM_MOVES


def aliases(api):
    pairs = list(zip(NAMES[:56], NAMES[56:], strict=True))
    api.post("aliases", json={"action": "add", "aliases": pairs}).raise_for_status()
    return "aliases?tab=active", LIST_MOVES


def products(api):
    if rows := api.get("products/decisions?limit=200").json()["products"]:
        api.post("products/decisions", json={"action": "reinstate", "products": rows}).raise_for_status()
    return "products", [*LIST_MOVES, *[["#merge", "#merging .choice", "#merge-now"]] * 2]


def corrections(api):
    texts = [
        {"text": f"{name}新款电饭煲", "entities": [{"start": 0, "end": 2, "type": "brand"}]} for name in NAMES[:24]
    ]
    api.post("corrections", json={"texts": texts}).raise_for_status()
    return "corrections", EDITOR_MOVES


def make(move, tab, rng):
    page = tab.page

    def click(selector, count=1):
        if point := page.evaluate("([selector, share]) => aimAt(selector, share)", [selector, rng.random()]):
            page.mouse.click(*point, click_count=count)

    if isinstance(move, list):
        for selector in move:
            click(selector)
    elif move == "double click":
        click("#reject, #approve, #undo", 2)
    elif move == "scroll":
        page.evaluate("(top) => document.getElementById('rows').scrollTo(0, top)", rng.randrange(2000))
    elif move == "set type":
        tab.press(f"t {rng.choice('bmo')}")
        click("#set-type")
    elif move == "search":
        tab.press("/")
        page.keyboard.insert_text(rng.choice("".join(NAMES[:9]) + "美的" * 9))
        page.wait_for_timeout(rng.choice([0, 80]))
        tab.press("Escape r Escape")
    else:
        tab.press(move)


def play(tab, moves, rng):
    """Until enough saves have been tried. Gives what the watcher saw."""
    look = "[watched.saves, !!document.querySelector('#trouble'), !!document.querySelector('dialog[open]')]"
    for _ in range(MOST_MOVES):
        saves, has_notice, has_dialog = tab.page.evaluate(look)
        if saves >= SAVES:
            break
        if has_dialog:
            tab.press("Escape")
        make(rng.choice(NOTICE_MOVES if has_notice else moves), tab, rng)
    tab.saved()
    return tab.page.evaluate("watched")


def decision_in(request, texts):
    """The action of a request, the names of its rows, and the type, tags or product that goes with it."""
    path, body = request["path"], request["body"]
    if path == "corrections":
        (given,) = body["texts"]
        return "correct", [given["text"]], [given["text"][tag["start"] : tag["end"]] for tag in given["entities"]]
    if path == "corrections/withdraw":
        return "withdraw", [texts[key] for key in body["ids"]], None
    if path == "products/decisions":
        return body["action"], [row["name"] for row in body["products"]], body.get("into", {}).get("name")
    if path == "aliases":
        return body["action"], [" = ".join(pair) for pair in body["aliases"]], None
    return body["action"], body["terms"], (body["type"] or "") if body["action"] == "retype" else None


def is_due(gesture):
    """Whether the page must send it. At the edge of the list, or in a slow double click, it may or may not."""
    return gesture["names"] and gesture["sight"] == "in" and not (gesture["stopped"] or gesture.get("isDouble"))


def faults_in(watched, texts):
    """Pairs each request with the key or click that asked for it, in order."""
    faults, waiting, asked, repeats, saved = list(watched["faults"]), [], [], [], {}
    # A request that was paired with a gesture which was not due may really be that of a like one just after it.
    spare = []

    def pass_over(gestures):
        for each in gestures:
            is_told = each["action"] == "undo" or any(
                name[:24] in notice for name in each["names"] for notice in watched["notices"]
            )
            if not is_due(each) or is_told:
                continue
            if own := next((matches for matches in spare if matches(each)), None):
                spare.remove(own)
            else:
                faults.append(f"neither sent nor named in a notice: {each}")

    def take(matches):
        at = next((at for at, each in enumerate(waiting) if each["stopped"] != "yes" and matches(each)), None)
        if at is not None:
            pass_over(waiting[:at])
            spare[:] = [] if is_due(waiting[at]) else [*spare, matches]
            del waiting[: at + 1]
        return at is not None

    for event in watched["events"]:
        if event.get("action") == "repeat":
            repeats.append(event["notice"])
        elif "path" not in event:
            waiting.append(event)
            asked.append(event)
            if (
                event["bar"]
                and event["action"] not in ("undo", "merge")
                and event["names"][:1]
                and event["names"][0] not in event["bar"]
            ):
                faults.append(f"the bar names other rows: {event}")
        elif event["path"] == "undo":
            names = [name[:24] for name in saved[event["body"]["at"]]]
            is_repeat = any(name in notice for name in names for notice in repeats)
            if not is_repeat and not take(
                lambda each, names=names: each["action"] == "undo" and any(name in each["undo"] for name in names)
            ):
                faults.append(f"Undo took back what its button did not name: {names}")
        else:
            action, names, extra = decision_in(event, texts)
            saved[event.get("reply", {}).get("at")] = names
            alike = [each for each in asked if (each["action"], each.get("with")) == (action, extra)]
            # A notice offers to repeat an action, or the part of it that was in conflict.
            is_repeat = any(names[0][:24] in notice for notice in repeats) and any(
                set(names) <= set(each["names"]) for each in alike
            )
            exact = [each for each in alike if each["names"] == names and each["sight"] != "out"]
            if not take(lambda each, exact=exact: any(each is other for other in exact)) and not is_repeat:
                faults.append(f"sent, but not what was shown: {action} {names} {extra}; asked: {waiting}")
    pass_over(waiting)
    return faults


def pressed(name, **more):
    return {"action": "reject", "names": [name], "sight": "in", "stopped": False, "bar": name} | more


def sent(name):
    return {"path": "decisions", "body": {"action": "reject", "terms": [name]}}


@pytest.mark.parametrize(
    ("events", "count"),
    [
        ([pressed("甲"), pressed("乙"), sent("甲"), sent("乙")], 0),
        ([pressed("甲", isDouble=True), pressed("甲"), sent("甲")], 0),
        ([pressed("甲", isDouble=True), sent("甲"), pressed("甲")], 1),
        ([pressed("甲"), sent("乙")], 2),
        ([pressed("甲"), pressed("甲"), sent("甲")], 1),
        ([pressed("甲"), sent("甲"), sent("甲")], 1),
        ([pressed("甲", stopped="yes"), sent("甲")], 1),
        ([pressed("甲", sight="out"), sent("甲")], 1),
        ([pressed("甲", bar="乙"), sent("甲")], 1),
    ],
)
def test_a_wrong_lost_or_repeated_decision_is_found(events, count):
    assert len(faults_in({"events": events, "faults": [], "notices": []}, {})) == count


@pytest.mark.parametrize("screen", ["wide", "narrow"])
@pytest.mark.parametrize("prepare", [terms, queue, aliases, products, corrections])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_each_decision_lands_on_the_row_that_was_shown(prepare, screen, seed, service, channel, open_tab, request):
    rng, person = random.Random(f"{prepare.__name__} {screen} {seed}"), uuid.uuid4().hex[:8]
    if prepare in (products, corrections):
        channel = request.getfixturevalue("catalogue")
    elif prepare is queue:
        channel = "reviewed"
    with service.api(channel) as api:
        place, moves = prepare(api)
        texts = {row["id"]: row["text"] for row in api.get("corrections?limit=1000").json()["corrections"]}
        fates = [(fate, rng.choice([0, 30, 150])) for _ in range(3) for fate in rng.sample(FATES, len(FATES))]
        script = f"{WATCHER}\nwatch({json.dumps(fates)})"
        viewport = WIDE if screen == "wide" else NARROW
        tab = open_tab(place, name=person, channel=channel, viewport=viewport, script=script)
        expect(tab.page.locator("#rows .item, #suggested .editor").first).to_be_visible()
        watched = play(tab, moves, rng)
        actions = api.get("actions", params={"by": person, "limit": 100}).json()["actions"]

    for each in watched["events"]:
        if each.get("path") == "corrections" and "reply" in each:
            keys = [*each["reply"]["changed"], *each["body"]["seen"]]
            texts |= dict.fromkeys(keys, each["body"]["texts"][0]["text"])
    assert watched["saves"] >= SAVES
    assert watched["notices"]
    print(*watched["events"], sep="\n")  # Shown on a failure, which the same seed may not bring again.
    assert faults_in(watched, texts) == []
    # What the server has logged, apart from what the watcher saw being sent.
    shown = {(LOGGED_AS.get(each["action"]), name[:24]) for each in watched["events"] for name in each.get("names", [])}
    parts = [part for row in actions for part in row["parts"] if part["action"] != "undone"]
    assert {
        (part["action"], texts.get(label, label).split(" → ")[0][:24]) for part in parts for label in part["terms"]
    } <= shown
