"""Routes for corrected texts: making and withdrawing them, what they have taught, and which texts to correct next."""

from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

import msgspec
from fastapi import APIRouter, Query, Response

from shengci.core.corpora import Label
from shengci.core.trials import Trial
from shengci.lexicon.corrections import CorrectedText
from shengci.recognizer.doubt import most_doubtful
from shengci.recognizer.entities import Entity
from shengci.services.archive.chunk_store import ChunkStore
from shengci.services.archive.loading import newest_texts
from shengci.services.http.decisions import Person
from shengci.services.http.terms import Limit, Offset, SearchText
from shengci.services.http.wire import MAX_BATCH, AllChannels, ChannelName, Existing, Loaded, json_body, reply, shapes
from shengci.services.lexicon_store.corrections import CorrectionSet, StoredCorrection
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.decisions.corrections import CorrectedTexts, correction_id
from shengci.services.lexicon_store.decisions.engine import LastDecision, Outcome
from shengci.services.lexicon_store.reports import CorrectionRow
from shengci.services.lexicon_store.trials import Trials

MAX_TYPES = 100

_TEXTS_WEIGHED, _LONGEST_SUGGESTED = 2000, 300

router = APIRouter(prefix="/api/channels/{channel}/corrections", tags=["corrections"])

Seen = Annotated[dict[str, float], msgspec.Meta(max_length=MAX_BATCH)]
Types = Annotated[tuple[str, ...], msgspec.Meta(min_length=1, max_length=MAX_TYPES)]


class GivenEntity(msgspec.Struct):
    """Offsets are code points, and `end` is exclusive. An entity from `/tag` can be sent as it is."""

    start: int
    end: int
    type: str


class GivenText(msgspec.Struct):
    """Its own `types` count if the request has none, so a listed correction can be sent as it is."""

    text: str
    entities: list[GivenEntity]
    types: Types | None = None


class Correct(msgspec.Struct, forbid_unknown_fields=True):
    """`types` are those for which the entities are complete; by default, all. `seen` is as in `/decisions`."""

    texts: Annotated[list[GivenText], msgspec.Meta(min_length=1, max_length=MAX_BATCH)]
    types: Types | None = None
    seen: Seen = {}


class Withdraw(msgspec.Struct, forbid_unknown_fields=True):
    ids: Annotated[list[str], msgspec.Meta(min_length=1, max_length=MAX_BATCH)]
    seen: Seen = {}


class ListedCorrection(CorrectionRow):
    """The `at` of the last `decision` is what `seen` takes."""

    decision: LastDecision | None = None
    state: Literal["corrected", "withdrawn"] = "corrected"

    @classmethod
    def of(cls, stored: StoredCorrection, zone: ZoneInfo) -> Self:
        decision, state = LastDecision.of(stored.decisions), "corrected" if stored.state == "active" else "withdrawn"
        return msgspec.structs.replace(super().of(stored, zone), decision=decision, state=state)


class CorrectionPage(msgspec.Struct):
    corrections: list[ListedCorrection]
    total: int


class ShownTrial(Trial, frozen=True):
    in_use: bool = False


class Learning(msgspec.Struct):
    """`trials` are by learner. While `is_learning`, that of `corrections` is still of the earlier ones.

    `types` are those of the channel's models, and then those that only corrections have.
    """

    corrections: int
    is_learning: bool
    trials: dict[str, ShownTrial]
    types: list[str]


class Suggestion(msgspec.Struct):
    """`id` is the one that its correction will have."""

    text: str
    entities: list[Entity]
    id: str


class Suggestions(msgspec.Struct):
    """`among` says how many of the newest texts were weighed."""

    texts: list[Suggestion]
    among: int


@router.post("", **shapes(Outcome, body=Correct))
def correct_texts(
    channel: ChannelName, channels: AllChannels, by: Person, body: Annotated[Correct, json_body(Correct)]
) -> Response:
    """Store the right entities of some texts, all or none. `changed` has their ids, and `/decisions` undoes `at`."""
    texts = [
        CorrectedText(
            given.text,
            tuple(Label(each.start, each.end, each.type) for each in given.entities),
            body.types or given.types,
        )
        for given in body.texts
    ]
    outcome = Curator(channels.to_write(channel).lexicon, by=by, seen=body.seen).correct(texts)
    channels.find(channel).catch_up()
    return reply(outcome)


@router.post("/withdraw", **shapes(Outcome, body=Withdraw))
def withdraw_corrections(served: Existing, by: Person, body: Annotated[Withdraw, json_body(Withdraw)]) -> Response:
    """Stop tagging by these, and learning from them."""
    outcome = Curator(served.lexicon, by=by, seen=body.seen).withdraw(body.ids)
    served.catch_up()
    return reply(outcome)


@router.get("", **shapes(CorrectionPage))
def list_corrections(served: Existing, search: SearchText = "", offset: Offset = 0, limit: Limit = 50) -> Response:
    """Those in force, the latest first. `search` is any part of a text, or an id."""
    found, zone = CorrectedTexts(served.lexicon).standing(search.strip()), served.runtime.settings.zone
    return reply(CorrectionPage([ListedCorrection.of(each, zone) for each in found[offset:][:limit]], len(found)))


@router.get("/all", **shapes(CorrectionSet))
def fetch_corrections(served: Existing, unless: Annotated[str, Query(max_length=64)] = "") -> Response:
    """For a reader that learns from them. `unless` is the `revision` of an earlier reply."""
    return reply(served.lexicon.corrections_unless(unless))


@router.get("/learning", **shapes(Learning))
def show_learning(served: Loaded) -> Response:
    """How what the channel has learned from people scores on examples that were held out."""
    corrected, tagger = served.snapshot.corrections.texts, served.rewriter.tagger
    trials, own = Trials(served.runtime.store, served.name).all(), tagger.trial()
    trials |= {CorrectedTexts.name: own} if own else {}
    shown = {
        name: ShownTrial(**msgspec.structs.asdict(each), in_use=each.passed)
        for name, each in trials.items()
        if each.examples
    }
    labelled = sorted({label.type for each in corrected for label in each.entities})
    return reply(Learning(len(corrected), own is None, shown, list(dict.fromkeys([*tagger.types, *labelled]))))


@router.get("/suggestions", **shapes(Suggestions))
def suggest_texts(served: Loaded, limit: Annotated[int, Query(ge=1, le=100)] = 10) -> Response:
    """Of the archive's newest texts, those whose correction would teach most, with their tags as they are now."""
    newest = newest_texts(ChunkStore(served.runtime.store, served.lexicon.channel), _TEXTS_WEIGHED)
    corrected = dict(served.snapshot.corrections.among(newest))
    # The archive has a tab where a text had markup or a line break, and such a text would not be known again.
    texts = [
        text
        for number, text in enumerate(newest)
        if number not in corrected and len(text) <= _LONGEST_SUGGESTED and "\t" not in text
    ]
    chosen = most_doubtful(served.rewriter.tagger, texts, limit)
    found = map(Suggestion, chosen, served.tag(chosen), map(correction_id, chosen))
    return reply(Suggestions(list(found), len(texts)))
