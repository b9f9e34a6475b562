"""Each learner's last trial in a channel, kept for `status`, the page and the metrics."""

import msgspec

from shengci.core.trials import Trial
from shengci.services.store.connection import Store

_unpack = msgspec.msgpack.Decoder(Trial).decode


class Trials:
    """A learner is named for what it learns from or changes, such as `corrections`."""

    def __init__(self, store: Store, channel: str) -> None:
        self._redis, self._key = store.client(channel), store.key(channel, "lexicon:trials")

    def record(self, learner: str, trial: Trial) -> None:
        self._redis.hset(self._key, learner, msgspec.msgpack.encode(trial))

    def all(self) -> dict[str, Trial]:
        return {learner.decode(): _unpack(packed) for learner, packed in sorted(self._redis.hgetall(self._key).items())}

    def status(self) -> dict[str, object]:
        fields: dict[str, object] = {}
        for learner, trial in self.all().items():
            scores = {"score_before": round(trial.before, 3), "score_after": round(trial.after, 3)}
            about: dict[str, float] = {"examples": trial.examples, "held_out": trial.held_out}
            about |= (scores if trial.held_out else {}) | {"in_use": trial.passed}
            fields |= {f"{learner}_{name}": value for name, value in about.items()}
        return fields
