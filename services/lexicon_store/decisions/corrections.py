"""Corrected texts as a kind. The logs and the undo stacks name one by its id alone, so that they quote no text."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from shengci.core.errors import ShengciError
from shengci.lexicon.corrections import CorrectedText
from shengci.lexicon.folding import fold
from shengci.services.lexicon_store.corrections import CorrectionDecision, StoredCorrection
from shengci.services.lexicon_store.decisions.kind import Kind
from shengci.services.lexicon_store.stored import Release
from shengci.services.lexicon_store.writing import Turn

MAX_CORRECTIONS = 50_000
"""Each reader loads them all again when one changes."""

_CHARACTERS_SHOWN = 24


def correction_id(text: str) -> str:
    """Of the masked text."""
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


class CorrectedTexts(Kind[CorrectedText, StoredCorrection]):
    name, singular = "corrections", "correction"
    item_type, record_type, decision_type = CorrectedText, StoredCorrection, CorrectionDecision
    batch_size = 10_000

    def key(self, item: CorrectedText) -> str:
        return correction_id(item.text)

    def labels(self, item: CorrectedText) -> list[str]:
        return [self.key(item)]

    def shown(self, labels: Sequence[str]) -> list[str]:
        stored = self.get(labels)
        return [stored[label].text[:_CHARACTERS_SHOWN] if label in stored else label for label in labels]

    def described(self, item: CorrectedText) -> str:
        """As in `[岚朵薇/brand]面膜`."""
        text = item.text
        for label in sorted(item.entities, reverse=True):
            text = f"{text[: label.start]}[{label.of(text)}/{label.type}]{text[label.end :]}"
        return text

    def item(self, record: StoredCorrection) -> CorrectedText:
        return record.corrected

    def new_record(self, item: CorrectedText) -> StoredCorrection:
        return StoredCorrection(item.text)

    def activated(self, record: StoredCorrection, item: CorrectedText, draft: CorrectionDecision) -> CorrectionDecision:
        return replace(draft, state="active", entities=item.entities, types=item.types)

    def check_room(self, new: int) -> None:
        if new and self.redis.hlen(self.lexicon.key(self.name)) + new > MAX_CORRECTIONS:
            raise ShengciError(
                f"A channel keeps at most {MAX_CORRECTIONS:,} corrected texts. With so many, train a model of your "
                "own: `shengci corrections list --format jsonl` writes what `shengci train recognizer` reads.",
                code="corrections_full",
                values=(f"{MAX_CORRECTIONS:,}",),
            )

    def revise(self, turn: Turn) -> None:
        """The stored score is of the earlier corrections, and no reader may be running to replace it."""
        super().revise(turn)
        turn.commands["HDEL", "trials"] = [self.name]

    def standing(self, search: str = "") -> list[StoredCorrection]:
        """Those in force, the latest first. `search` is any part of a text, or an id."""
        part = fold(search)
        found = (each for key, each in self.all().items() if not part or part == key or part in fold(each.text))
        return sorted((each for each in found if each.state == "active"), key=lambda each: -each.decisions[-1].at)

    def erase(self, is_erased: Callable[[list[str]], list[bool]], releases: Sequence[Release], *, dry_run: bool) -> int:
        """Without a trace, from the releases too. Gives how many distinct texts go."""

        def among(texts: list[str]) -> set[str]:
            return {text for text, goes in zip(texts, is_erased(texts), strict=True) if goes}

        def from_records(turn: Turn) -> None:
            doomed = self.get(list(map(correction_id, texts)))
            self.write(turn, doomed, dict.fromkeys(doomed))

        def from_release(release: Release, kept: list[CorrectedText], turn: Turn) -> None:
            if self.redis.hexists(self.lexicon.key(f"release_{self.name}"), release.id):
                self.prepare_release(release, kept)(turn)

        texts = among([record.text for _, record in self.scan()])
        for release in releases:
            items = list(self.released(release))
            texts |= (gone := among([item.text for item in items]))
            if gone and not dry_run:
                self.lexicon.write(partial(from_release, release, [item for item in items if item.text not in gone]))
        if texts and not dry_run:
            self.lexicon.write(from_records)
        return len(texts)
