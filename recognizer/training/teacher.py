"""The teacher: a pretrained BERT with a token classifier for each task. The only module that needs PyTorch."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoTokenizer, BertModel
from transformers.utils import logging

from shengci.core.corpora import Example, Label
from shengci.core.errors import ShengciError
from shengci.lexicon.folding import fold
from shengci.recognizer.chain import IMPOSSIBLE, LINE_FEED, Chain, allowed_steps, as_spans, spans_of, states_of

_TRAINED_LAYERS = 6
_TOKENS_A_STEP, _TOKENS_A_PASS = 448, 1024
_LONGEST = 254
"""Tokens of a text that are read."""
_ENCODER_RATE, _HEAD_RATE = 1e-4, 1e-3
_WARM_UP_STEPS, _DECAY_SHARE = 40, 0.5
_STEPS_A_CHECKPOINT = 100
_MOST_STEPS = 1400
"""Of a stage: about half a million characters."""
# Where the processor computes in bfloat16, training takes a third of the time. Elsewhere it would take longer.
_HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))

# An entity may begin where letters turn to digits, so the tokenizer must not join them.
_WORD = re.compile(r"[a-z]+|[0-9]+|\S")
# The tokenizer drops spaces, which separate phrases in Chinese.
_PAUSE = re.compile(r"(?<=[一-鿿])\s|\s(?=[一-鿿])")

StepReport = Callable[[int, int], object]
"""Called after each step, with the number of steps done and the number in the stage."""


class _Tokens(NamedTuple):
    ids: list[int]
    """With [CLS] and [SEP]."""
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]


class Teacher(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, pretrained: str, tasks: Mapping[str, Sequence[str]]) -> None:
        """`pretrained` is a name on the Hugging Face hub, or a folder. `tasks` gives each task's types."""
        super().__init__()
        torch.manual_seed(0)
        self._tasks = {task: list(types) for task, types in tasks.items()}
        # Otherwise it lists the pretraining weights that are not needed.
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(pretrained)
            self.encoder = BertModel.from_pretrained(pretrained, add_pooling_layer=False)
        except (OSError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise ShengciError(f"Cannot load {pretrained}: {cause} Give --teacher a BERT's name or folder.") from error
        self.encoder.requires_grad_(False)
        self.encoder.encoder.layer[-_TRAINED_LAYERS:].requires_grad_(True)
        width = self.encoder.config.hidden_size
        self.heads = torch.nn.ModuleDict({task: torch.nn.Linear(width, 1 + 4 * len(tasks[task])) for task in tasks})
        # Dropout stays off: it costs time, and a text is seen about once.
        self.eval()

    def fine_tune(self, stages: Sequence[tuple[Sequence[Example], Path]], progress: StepReport) -> None:
        """At most one pass over each stage's examples, from its checkpoint if any."""
        for examples, checkpoint in stages:
            self._one_pass(examples, checkpoint, progress)
        _quantize(self.encoder.encoder.layer)

    def _one_pass(self, examples: Sequence[Example], checkpoint: Path, progress: StepReport) -> None:
        tokens = self._tokenized([example.text for example in examples])
        batches = list(_batches(tokens, _TOKENS_A_STEP))
        Random(0).shuffle(batches)
        del batches[_MOST_STEPS:]
        trained = {name: weights for name, weights in self.named_parameters() if weights.requires_grad}
        encoder = [weights for weights in self.encoder.parameters() if weights.requires_grad]
        optimizer = torch.optim.AdamW([{"params": encoder}, {"params": self.heads.parameters()}], fused=True)
        done = 0
        if checkpoint.exists():
            saved = torch.load(checkpoint, weights_only=True)
            for name, weights in trained.items():
                weights.data.copy_(saved["weights"][name].data)
            optimizer.load_state_dict(saved["optimizer"])
            done = saved["steps"]
        for step, batch in enumerate(batches[done:], done + 1):
            share = min(step / _WARM_UP_STEPS, 1, (len(batches) + 1 - step) / (_DECAY_SHARE * len(batches)))
            for group, rate in zip(optimizer.param_groups, (_ENCODER_RATE, _HEAD_RATE), strict=True):
                group["lr"] = rate * share
            loss = self._loss([examples[number] for number in batch], [tokens[number] for number in batch])
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(trained.values(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            if step % _STEPS_A_CHECKPOINT == 0 or step == len(batches):
                partial = checkpoint.with_suffix(".partial")
                torch.save({"weights": trained, "optimizer": optimizer.state_dict(), "steps": step}, partial)
                partial.replace(checkpoint)
            progress(step, len(batches))

    @torch.inference_mode()  # type: ignore[untyped-decorator]
    def label(self, texts: Sequence[str]) -> list[dict[str, list[Label]]]:
        """Each text's entities for each task."""
        tokens = self._tokenized(texts)
        found: list[dict[str, list[Label]]] = [{} for _ in texts]
        for batch in _batches(tokens, _TOKENS_A_PASS):
            vectors = self._vectors([tokens[number] for number in batch])
            for task, types in self._tasks.items():
                chain = Chain.of(np.where(allowed_steps(len(types)), 0, IMPOSSIBLE).astype(np.float32))
                scores = self.heads[task](vectors).numpy()
                for number, emissions in zip(batch, scores, strict=True):
                    _, starts, ends = tokens[number]
                    # [SEP] stands for the line feed that ends a line.
                    codes = np.append(np.zeros(len(starts), np.uint32), np.uint32(LINE_FEED))
                    spans = spans_of(chain.decode(emissions[: len(codes)], codes), len(types)).tolist()
                    found[number][task] = [Label(int(starts[a]), int(ends[b - 1]), types[kind]) for a, b, kind in spans]
        return found

    def _tokenized(self, texts: Sequence[str]) -> list[_Tokens]:
        tokens = []
        for text in texts:
            words = list(_WORD.finditer(_PAUSE.sub(",", fold(text))))
            pieces = self._tokenizer(
                [word[0] for word in words] or [""], is_split_into_words=True, truncation=True, max_length=_LONGEST + 2
            ).encodings[0]
            offsets = np.array(pieces.offsets[1:-1], np.int64).reshape(-1, 2)
            offsets += np.array([words[word].start() for word in pieces.word_ids[1:-1]], np.int64)[:, None]
            tokens.append(_Tokens(pieces.ids, offsets[:, 0], offsets[:, 1]))
        return tokens

    def _vectors(self, tokens: Sequence[_Tokens]) -> torch.Tensor:
        """For each text, a vector for each token after [CLS]."""
        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(each.ids) for each in tokens], batch_first=True)
        mask = torch.arange(ids.shape[1]) < torch.tensor([len(each.ids) for each in tokens])[:, None]
        vectors: torch.Tensor = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        return vectors[:, 1:]

    def _loss(self, examples: Sequence[Example], tokens: Sequence[_Tokens]) -> torch.Tensor:
        """Cross-entropy over the states that the labels permit, which are several where a type is unlabelled."""
        with torch.autocast("cpu", torch.bfloat16, enabled=_HAS_BFLOAT16):
            vectors = self._vectors(tokens).float()
        losses = []
        for task, types in self._tasks.items():
            permitted = np.ones((*vectors.shape[:2], 1 + 4 * len(types)), np.bool_)
            for row, example, each in zip(permitted, examples, tokens, strict=True):
                if task in example.labels:
                    row[: len(each.starts)] = _permitted(example.labels[task], example.unlabelled, types, each)
            logs = self.heads[task](vectors).log_softmax(-1)
            losses.append(-logs.masked_fill(~torch.from_numpy(permitted), IMPOSSIBLE).logsumexp(-1).sum())
        return torch.stack(losses).sum() / _TOKENS_A_STEP


def _permitted(
    labels: Sequence[Label], unlabelled: Sequence[str], types: list[str], tokens: _Tokens
) -> NDArray[np.bool_]:
    spans = as_spans([(label.start, label.end, types.index(label.type)) for label in labels])
    spans[:, 0] = np.searchsorted(tokens.ends, spans[:, 0], "right")
    spans[:, 1] = np.searchsorted(tokens.starts, spans[:, 1])
    states = states_of(spans[spans[:, 0] < spans[:, 1]], len(tokens.starts))
    permitted = np.eye(1 + 4 * len(types), dtype=np.bool_)[states]
    permitted[states == 0, 1:] = np.repeat([kind in unlabelled for kind in types], 4)
    return permitted


def _batches(tokens: Sequence[_Tokens], size: int) -> Iterator[list[int]]:
    """The numbers of texts of like length, so that little is padding."""
    numbers = list(range(len(tokens)))
    Random(0).shuffle(numbers)
    batch: list[int] = []
    for number in sorted(numbers, key=lambda number: len(tokens[number].ids)):
        if batch and (len(batch) + 1) * len(tokens[number].ids) > size:
            yield batch
            batch = []
        batch.append(number)
    if batch:
        yield batch


def _quantize(layers: torch.nn.Module) -> None:
    """Labelling is several times as fast in 8 bits."""
    settings = {torch.nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
    # PyTorch has announced a successor to this, which is nothing that a user can act on.
    with warnings.catch_warnings(action="ignore"):
        torch.ao.quantization.quantize_dynamic(layers, settings, inplace=True)
