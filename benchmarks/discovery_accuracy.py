"""Average precision of the three algorithms, and precision and recall of what `mine` prints by default."""

import sys
from itertools import accumulate
from pathlib import Path

import shengci
from benchmarks.common import command_line, print_table
from shengci.core.corpora import Corpora
from shengci.miner.evaluation import score_terms, term_hits

FLOORS = {"alibaba_titles": 0.88, "novel": 0.64, "medical_forum": 0.46, "jd_test": 0.97}
PUBLISHED_METHODS_FLOOR = 0.52
PRECISION_FLOOR, RECALL_FLOOR = 0.93, 0.65
ALGORITHMS = ("ranked", "mc", "fpc")


def plot(curves, path):
    from matplotlib import pyplot

    figure, panels = pyplot.subplots(1, len(FLOORS), figsize=(12, 3.2), sharey=True, layout="constrained")
    for panel, name in zip(panels, FLOORS, strict=True):
        for algorithm in ALGORITHMS:
            hits, gold = curves[name, algorithm]
            found = list(accumulate(hits))
            precisions = [count / rank for rank, count in enumerate(found, 1)]
            panel.plot([count / gold for count in found][9:], precisions[9:], label=algorithm)
        panel.set(title=name, xlabel="recall", xlim=(0, 1), ylim=(0, 1.02))
    panels[0].set_ylabel("precision")
    panels[-1].legend(loc="lower left")
    figure.savefig(path, dpi=80)


def main():
    parser = command_line(__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a figure is under its floor")
    parser.add_argument("--plot", type=Path, help="write precision-recall curves to this image")
    arguments = parser.parse_args()
    corpora, rows, curves, checks = Corpora(arguments.data), [], {}, {}
    for name, floor in FLOORS.items():
        records = corpora.records(name)
        texts = [record.text for record in records]
        found = {each: shengci.mine(texts, algorithm=each, all=True, models=()) for each in ALGORITHMS}
        listed = {algorithm: [term.text for term in terms] for algorithm, terms in found.items()}
        curves |= {(name, algorithm): term_hits(terms, records) for algorithm, terms in listed.items()}
        ranked, mc, fpc = (score_terms(terms, records)["ap"] for terms in listed.values())
        promoted = score_terms([term.text for term in found["ranked"] if term.promoted], records)
        rows.append([name, *(f"{value:.3f}" for value in (ranked, mc, fpc, promoted["precision"], promoted["recall"]))])
        checks[f"AP on {name}"] = ranked >= floor
        if name == "jd_test":
            unseen = score_terms(listed["ranked"], records, corpora.records("jd_train"))
            rows.append(["jd_test, terms not in jd_train", f"{unseen['ap']:.3f}", "", "", "", ""])
            checks["AP of mc and fpc"] = min(mc, fpc) >= PUBLISHED_METHODS_FLOOR
            checks["precision"] = promoted["precision"] >= PRECISION_FLOOR
            checks["recall"] = promoted["recall"] >= RECALL_FLOOR
    print_table(["Set", "AP ranked", "AP mc", "AP fpc", "Promoted: precision", "Promoted: recall"], rows)
    if arguments.plot:
        plot(curves, arguments.plot)
    if arguments.check and not all(checks.values()):
        sys.exit("Under the floor: " + ", ".join(name for name, passed in checks.items() if not passed))


if __name__ == "__main__":
    main()
