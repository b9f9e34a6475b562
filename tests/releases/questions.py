"""The commands that the release and today's code both run on what the release stored."""

import shutil
import subprocess

from tests.support import json_lines

TERMS = "lexicon list --state all --format jsonl"
SOCIAL_TERMS = f"{TERMS} --channel social"
STATUS = "status --format jsonl"
RELEASES = "lexicon release list --format jsonl"
SHIPPED_RANKING = "mine brands.txt --all --format jsonl"
OWN_RANKING = f"{SHIPPED_RANKING} --ranker ranker.npz"
SHOP_TERMS = f"{TERMS} --channel shop"
SHOP_ALIASES = "alias list --state all --format jsonl --channel shop"
SHOP_TRENDS = "trends --format jsonl --channel shop"

CUSTOMER = "13900001111"
PERSONAL = ["138.1234.5679", "wxid_k3m9x2q7", "@李华在北京", "110105199003071234", "阳光小区5栋302室"]
"""What the texts of the channel `shop` hold, and no later release may keep."""

_SHOP = [SHOP_TERMS, SHOP_ALIASES, SHOP_TRENDS]
_LEXICONS = [
    TERMS,
    SOCIAL_TERMS,
    RELEASES,
    f"{RELEASES} --channel social",
    "lexicon export --release spring --format jsonl",
    "lexicon export --release summer --format jsonl",
    "lexicon export --release spring --format jsonl --channel social",
    "lexicon list --type product --search 野 --format jsonl",
]
QUESTIONS = {
    "folder": [
        *_LEXICONS,
        "lexicon changes --format jsonl",
        "lexicon changes --format jsonl --channel social",
        "dead-letters list --format jsonl",
        STATUS,
    ],
    "backup": ["restore backup.gz", *_LEXICONS],
    "folder_shop": _SHOP,
    "backup_shop": ["restore backup.gz", *_SHOP],
    "folder_undone": ["lexicon undo", "lexicon undo 岚朵薇", TERMS],
    "backup_undone": ["restore backup.gz", "lexicon undo 岚朵薇", "lexicon undo 岚朵薇 珂缇娅", TERMS],
    "resumed": ["run --once --channel social", SOCIAL_TERMS, STATUS],
    "repeated": ["run --once titles.jsonl", TERMS, STATUS],
    "ranker": [OWN_RANKING, SHIPPED_RANKING],
    "recognizer": ["tag dosages.txt --model recognizer.npz --format jsonl"],
}


def command_in(program, folder):
    def run(command):
        done = subprocess.run([*program, *command.split()], cwd=folder, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, f"{command}: {done.stderr}"
        return done.stdout

    return run


def answers(program, kept, folder, name):
    """The rows that each command prints, in a fresh copy of what was kept."""
    shutil.copytree(kept, folder, dirs_exist_ok=True)
    if not name.startswith("backup"):
        subprocess.run(["tar", "xf", "data.tar.gz"], cwd=folder, check=True)
    run = command_in(program, folder)
    return {command: rows for command in QUESTIONS[name] if (rows := json_lines(run(command)))}
