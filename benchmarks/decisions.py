"""How far a curator's rejections carry over to later text, in a channel under default settings.

The curator rejects up to 300 active terms of one kind, drawn at random, and approves nothing. The channel then reads
more text. Counted are the terms of that text that the same channel promotes without the rejections.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import zlib
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

from benchmarks.common import command_line, print_table
from shengci.core.corpora import Corpora
from shengci.lexicon.folding import fold

REJECTIONS = 300
LEAST_STOPPED, LEAST_KEPT = 0.5, 0.95
LOWER_FLOORS = {"organisations": 0.9}
"""Of the wanted terms kept, where it is short of the target."""
ATTRIBUTES = {"form", "function", "spec", "use", "style", "colour", "audience", "material", "flavour", "origin"}
BY_CHANCE = "a third, at random"
TASTES = {
    ("product", "jd_train_fine", "jd_test_fine"): {
        "attributes": lambda key, label: label in ATTRIBUTES,
        "series and models": lambda key, label: label in ("series", "model"),
        BY_CHANCE: lambda key, label: zlib.adler32(key.encode()) % 3 == 0,
    },
    ("social", "daily_train", "daily_test"): {
        "people": lambda key, label: label == "nr",
        "organisations": lambda key, label: label == "org",
    },
}


class Channel:
    def __init__(self, name, folder):
        self.name, self.folder = name, folder

    def run(self, *arguments):
        place = ["--channel", self.name, "--data-dir", self.folder]
        command = [sys.executable, "-m", "shengci", *arguments, *place]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def read(self, records):
        """The terms that are active afterwards."""
        path = self.folder.with_suffix(".jsonl")
        path.write_text("".join(json.dumps({"text": record.text}) + "\n" for record in records), "utf-8")
        self.run("run", "--once", path)
        lines = self.run("lexicon", "export", "--format", "jsonl").splitlines()
        return {fold(term["term"]) for term in map(json.loads, lines)}

    def copy(self, name):
        return Channel(self.name, shutil.copytree(self.folder, self.folder.with_name(name)))


def usual_labels(records):
    labels = defaultdict(Counter)
    for record in records:
        spans = {(word.start, word.end): word.type for word in record.words()}
        spans |= {(entity.start, entity.end): entity.type for entity in record.entities or ()}
        for (start, end), kind in spans.items():
            labels[fold(record.text[start:end])][kind] += 1
    return {key: counts.most_common(1)[0][0] for key, counts in labels.items()}


def measured(channel, earlier, later, tastes):
    """For each taste: the rejections, and for all later terms and the new ones, the unwanted and the wanted."""
    labels, text = usual_labels(earlier + later), fold("\n".join(record.text for record in later))
    offered = channel.read(earlier)
    promoted = {key for key in channel.copy("control").read(later) if text.count(key) >= 3}
    for number, (taste, is_unwanted) in enumerate(tastes.items()):
        unwanted = {key for key in offered | promoted if is_unwanted(key, labels.get(key))}
        rejected = Random(0).sample(pool := sorted(offered & unwanted), min(REJECTIONS, len(pool)))
        curated = channel.copy(f"curated{number}")
        curated.run("lexicon", "reject", "--by", "curator", *rejected)
        active = curated.read(later)
        groups = [(some & unwanted, some - unwanted) for some in (promoted.difference(rejected), promoted - offered)]
        shares = [(len(bad - active) / len(bad), len(good & active) / len(good)) for bad, good in groups]
        yield taste, f"{len(rejected)} of {len(pool)}", groups, shares


def main():
    parser = command_line(__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a figure is under its floor")
    arguments = parser.parse_args()
    corpora, rows, missed = Corpora(arguments.data), [], []
    for (name, *sets), tastes in TASTES.items():
        with tempfile.TemporaryDirectory() as folder:
            channel = Channel(name, Path(folder, "data"))
            for taste, rejected, groups, shares in measured(channel, *map(corpora.records, sets), tastes):
                pairs = zip(sum(shares, ()), sum(groups, ()), strict=True)
                rows.append([sets[1], taste, rejected, *(f"{share:.2f} of {len(terms)}" for share, terms in pairs)])
                stopped, kept = shares[0]
                if kept < LOWER_FLOORS.get(taste, LEAST_KEPT) or (stopped < LEAST_STOPPED and taste != BY_CHANCE):
                    missed.append(taste)
    columns = ["Unwanted stopped", "Wanted kept", "New unwanted stopped", "New wanted kept"]
    print_table(["Later text", "Unwanted", "Rejected", *columns], rows)
    if arguments.check and missed:
        sys.exit("Under the floor: " + ", ".join(missed))


if __name__ == "__main__":
    main()
