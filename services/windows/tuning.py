"""Keeping a channel's tuning up to date with its decisions.

It is fitted between two commits, from what the lexicon then holds, and stored. So every worker uses the same one for
the same job, and evidence never depends on it.
"""

import time
from functools import partial

import msgspec

from shengci.core.trials import Trial
from shengci.miner.tuning.fitting import fit_tuning
from shengci.miner.tuning.model import Tuning
from shengci.services.lexicon_store import indexes
from shengci.services.lexicon_store.decisions.terms import Terms
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.precedents import precedents_of
from shengci.services.lexicon_store.trials import Trials
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE, Turn, pack
from shengci.services.windows.applying import judged_terms, put_logged

LEARNER = "ranker"

_QUIET_SECONDS = 3.0
"""While a person is deciding term after term, an idle worker waits for a break."""


class Tuner:
    """Under `tuning` it stores the `model`, and the revisions of the decisions that were `fitted` and `applied`."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon, self._terms, self._trials = lexicon, Terms(lexicon), Trials(lexicon.store, lexicon.name)
        self._noticed: tuple[bytes, float] | None = None

    def current(self) -> Tuning:
        """For the job that is being committed. The terms that an earlier tuning overruled are judged again first."""
        tuning, revision = self._fitted()
        if self._field("applied") != revision:
            self._judge_again(tuning, revision)
        return tuning

    def refresh(self) -> None:
        """Between jobs, so that `status` has the score, and so that the last undo takes effect without more text."""
        revision, now = self._revision(), time.monotonic()
        if self._field("fitted") == revision:
            return
        if not self._noticed or self._noticed[0] != revision:
            self._noticed = revision, now
        elif now - self._noticed[1] >= _QUIET_SECONDS and self._fitted()[0] == Tuning():
            self.current()

    def _revision(self) -> bytes:
        """Empty until the first decision, so that nothing is stored till then. An older release's have no revision."""
        return self._terms.revision() or (b"older" if self._terms.latest_at() else b"")

    def _field(self, name: str) -> bytes:
        return self.lexicon.redis.hget(self.lexicon.key("tuning"), name) or b""

    def _fitted(self) -> tuple[Tuning, bytes]:
        if self._field("fitted") != (revision := self._revision()):
            tuning, trial = fit_tuning(precedents_of(self.lexicon), self.lexicon.channel.threshold)
            self.lexicon.write(partial(self._store, tuning, trial, revision), replicated=False)
        packed, revision = self.lexicon.redis.hmget(self.lexicon.key("tuning"), ["model", "fitted"])
        return msgspec.msgpack.decode(packed, type=Tuning) if packed else Tuning(), revision or b""

    def _store(self, tuning: Tuning, trial: Trial, revision: bytes, turn: Turn) -> None:
        # A worker that was first may already have changed the terms that this one has read.
        if self._field("fitted") not in (revision, self._revision()):
            turn.commands["HSET", "tuning"] = ["model", pack(tuning), "fitted", revision]
            if trial.examples or LEARNER in self._trials.all():
                self._trials.record(LEARNER, trial)

    def _judge_again(self, tuning: Tuning, revision: bytes) -> None:
        def fill(keys: list[str], turn: Turn) -> None:
            stored = {key: old for key, old in self.lexicon.get(keys).items() if old.tuned}
            at = max((old.seen for old in stored.values()), default=0.0)
            for key, new in judged_terms(stored, tuning, self.lexicon.channel, at).items():
                if new != stored[key]:
                    put_logged(turn, key, stored[key], new, at)

        keys = list(map(bytes.decode, self.lexicon.redis.zrange(self.lexicon.key(indexes.TUNED), 0, -1)))
        for start in range(0, len(keys), TERMS_AT_ONCE):
            self.lexicon.write(partial(fill, keys[start : start + TERMS_AT_ONCE]), replicated=False)
        self.lexicon.redis.hset(self.lexicon.key("tuning"), "applied", revision)
