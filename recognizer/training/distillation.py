"""Having a teacher label text for its students. All that is slow is kept in a folder, so that a run can resume."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from shengci.core.corpora import Example, Labelled
from shengci.core.errors import ShengciError
from shengci.core.json_lines import read_lines

if TYPE_CHECKING:
    from shengci.recognizer.training.teacher import Teacher

_TEXTS_A_FILE = 1000
# Up to 200 characters, which the teacher reads whole, ending with a sentence where one does.
_PASSAGE = re.compile(r".{1,200}$|.{0,199}[。！？!?]|.{200}", re.MULTILINE)

Report = Callable[[str], object]


class Labeller:
    """Files are named by a digest of what they were made from, so those of other inputs are never mistaken for them."""

    def __init__(
        self,
        stages: Sequence[Sequence[Example]],
        tasks: Mapping[str, Sequence[str]],
        pretrained: str,
        work: Path,
        report: Report,
    ) -> None:
        """The teacher learns from one stage's examples after another's."""
        self._tasks, self._pretrained, self._report = tasks, pretrained, report
        self._stages = [
            (examples, work / f"teacher-{_digest([pretrained, tasks, *stages[:count]])}" / "checkpoint.pt")
            for count, examples in enumerate(stages, 1)
        ]
        self.folder = self._stages[-1][1].parent

    def label(self, texts: Sequence[str], task: str) -> list[Labelled]:
        return [Labelled(example.text, example.labels[task]) for example in self.label_all_tasks(texts)]

    def label_all_tasks(self, texts: Sequence[str]) -> list[Example]:
        """The teacher is trained, and PyTorch loaded, only if some of these texts have not been labelled before."""
        labelled: list[Example] = []
        for start in range(0, len(texts), _TEXTS_A_FILE):
            some = texts[start : start + _TEXTS_A_FILE]
            path = self.folder / f"labels-{_digest(some)}.jsonl"
            if not path.exists():
                teacher, draft = self.teacher, path.with_suffix(".draft")
                self._report(f"Labelling: {start:,} of {len(texts):,} texts")
                draft.write_bytes(msgspec.json.Encoder().encode_lines(list(map(Example, some, teacher.label(some)))))
                draft.replace(path)
            labelled += read_lines(path, Example)
        return labelled

    @cached_property
    def teacher(self) -> "Teacher":
        try:
            from shengci.recognizer.training.teacher import Teacher
        except ModuleNotFoundError as error:
            raise ShengciError(f"A teacher needs {error.name}. Install shengci with its `training` extra.") from error
        teacher = Teacher(self._pretrained, self._tasks)
        for _, checkpoint in self._stages:
            checkpoint.parent.mkdir(parents=True, exist_ok=True)
        teacher.fine_tune(
            self._stages,
            lambda done, steps: self._report(f"Training the teacher: step {done:,} of {steps:,}"),
        )
        return teacher


def passages(texts: Iterable[str]) -> list[str]:
    """The distinct pieces of the texts that are short enough for the teacher."""
    return list(dict.fromkeys(filter(str.strip, chain.from_iterable(map(_PASSAGE.findall, texts)))))


def _digest(value: object) -> str:
    return sha256(msgspec.json.encode(value)).hexdigest()[:16]
