"""Adding a window's usage to what the channel remembers of its names. Doing so twice changes nothing."""

import msgspec

from shengci.recognizer.usage.judging import NO_USES, Judgement, PastUses, judge_usage
from shengci.recognizer.usage.measuring import judging_model
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.writing import pack
from shengci.services.windows.jobs import Job, Result

_unpack = msgspec.msgpack.Decoder(PastUses).decode


def judge_names(lexicon: Lexicon, job: Job, result: Result) -> None:
    """Store each string's reading, and give the result's terms the types that all their uses agree on."""
    if not (result.usage.strings and (model := judging_model(lexicon.channel.models))):
        return

    def remember(_: object) -> Judgement:
        past = dict.fromkeys(lexicon.names.names_among(result.usage.strings), NO_USES)
        past |= {name: _unpack(packed) for name, packed in lexicon.names.uses(result.usage.strings).items()}
        judgement = judge_usage(result.usage, past, model, number=job.number, window_end=job.ts)
        lexicon.names.remember(judgement.readings(), {name: pack(uses) for name, uses in judgement.uses.items()})
        return judgement

    lexicon.write(remember, replicated=False).retype(result.terms)
