"""Reads a page of the manual, and follows its commands as a reader would.

A `text` block shows what the block before it prints. It has every line of standard output, and any lines of standard
error that the page cares to show. In it, … stands for a part of a line that varies.
"""

import io
import logging
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, chdir, contextmanager, redirect_stdout
from itertools import groupby, zip_longest
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from typer.testing import CliRunner

from deploy.test_broker.broker import free_port, wait_for_port
from shengci import ShengciError
from shengci.services.cli.app import build_app
from shengci.services.settings import load_settings

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"

NOT_RUN = re.compile(r"^(docker|make|source) ", re.MULTILINE)
"""A block with one of these needs Docker, or installs the project, as `.ci/run` has done already."""

_FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# A command goes on after a line that ends in | or \, and to the end of a here-document.
_COMMAND = re.compile(r"^.*<<'EOF'\n(?:.*\n)*?EOF$|^(?:.*[|\\]\n)*.+$", re.MULTILINE)
_WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|\S)+""")
_COMMENT = re.compile(r" {2,}# .*")
_ADDRESS = re.compile(r"(?:127\.0\.0\.1|localhost):(\d+)")
_SHENGCI_PORT, _PROMETHEUS_PORT = 8470, 9090
_PATIENCE_SECONDS = 60


class Block(NamedTuple):
    language: str
    code: str
    """Without its comments, which are translated."""


class Printed(NamedTuple):
    out: str = ""
    err: str = ""
    failed: bool = False

    def then(self, later):
        return Printed(self.out + later.out, self.err + later.err, self.failed or later.failed)

    def is_shown_by(self, shown):
        """A page may have a command fail only if it shows the error."""
        lines, errors = (shown or "").splitlines(), self.err.splitlines()
        if self.failed and not (errors and errors[-1] in lines):
            return False
        of_output = [line for line in lines if not any(_fits(line, each) for each in errors)]
        output = self.out.splitlines()
        return shown is None or (len(of_output) == len(output) and all(map(_fits, of_output, output)))


def _fits(shown, line):
    return re.fullmatch(re.escape(shown).replace("…", ".+"), line.rstrip())


def blocks(page):
    return [Block(language, _COMMENT.sub("", code)) for language, code in _FENCE.findall(page.read_text("utf-8"))]


def prose(page):
    return _FENCE.sub("", page.read_text("utf-8"))


def table_rows(page):
    """The cells of each row of each table, headers included."""
    lines = [line for line in prose(page).splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines]


def without_settings(**variables):
    """A developer's own variables could point a page's commands at their real data."""
    others = {name: value for name, value in os.environ.items() if not name.upper().startswith("SHENGCI_")}
    return patch.dict(os.environ, others | variables, clear=True)


def follow(page, folder, servers=None):
    """Runs a page's blocks in `folder`. `servers` maps a port that the page names to the address of a test's server."""
    shutil.copytree(ROOT / "samples", folder / "samples")
    shutil.copytree(ROOT / "deploy/prometheus", folder / "deploy/prometheus")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with chdir(folder), without_settings(PATH=path, no_proxy="127.0.0.1"), ExitStack() as stack:
        terminal, found = _Terminal(servers or {}, stack), blocks(page)
        for block, after in zip_longest(found, found[1:]):
            shown = after.code if after and after.language == "text" else None
            if NOT_RUN.search(block.code):
                assert shown is None, f"{page.name} shows the output of what is not run:\n{block.code}"
            elif block.language == "toml":
                (folder / "shown.toml").write_text(block.code, "utf-8")
                load_settings(folder / "shown.toml")
            elif block.language != "text":
                terminal.check(block, shown)


class _Terminal:
    """A shell in which `shengci` runs in this process, since starting it anew would take a second each time."""

    def __init__(self, servers, stack):
        self.ports = {port: free_port() for port in (_SHENGCI_PORT, _PROMETHEUS_PORT)}
        self.addresses = {port: f"127.0.0.1:{own}" for port, own in self.ports.items()} | servers
        self.stack, self.jobs = stack, []

    def check(self, block, shown):
        assert block.language in ("sh", "python"), f"Nothing checks this block:\n{block.code}"
        # An address that is not one of ours is a KeyError, so a page never reaches someone else's server.
        code = _ADDRESS.sub(lambda address: self.addresses[int(address[1])], block.code)
        if block.language == "python":
            with redirect_stdout(io.StringIO()) as out:
                exec(code, {})
            printed = Printed(out.getvalue())
        else:
            printed = self._commands(_COMMAND.findall(code), shown)
        assert printed.is_shown_by(shown), f"{code}\nprints\n{printed.err}{printed.out}\nand the page shows\n{shown}"

    def _commands(self, commands, shown):
        earlier = Printed()
        for command in commands[:-1]:
            earlier = earlier.then(self._command(command))
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            printed = earlier.then(self._command(commands[-1]))
            # A reader is slower than a test, so what runs in the background is given time to catch up.
            if printed.is_shown_by(shown) or not self._has_jobs() or time.monotonic() > deadline:
                return printed
            time.sleep(0.1)

    def _has_jobs(self):
        return any(job.poll() is None for job in self.jobs)

    def _command(self, command):
        words = _WORD.findall(command.replace("\\\n", ""))
        if words[0] == "export":
            os.environ.update(pair.split("=", 1) for pair in shlex.split(command)[1:])
        elif words[0] == "kill":
            for job in [self.jobs[int(word.removeprefix("%")) - 1] for word in words[1:]]:
                job.terminate()
                assert job.wait(90) == 0
        elif words[-1] == "&":
            self._start(command.removesuffix("&"))
        elif "shengci" in words and "<<'EOF'" not in words:
            return self._pipeline([list(stage) for is_bar, stage in groupby(words, "|".__eq__) if not is_bar])
        elif words[0] != "sleep":  # The block's last command is repeated instead, until the wait is over.
            return _bash(command)
        return Printed()

    def _start(self, command):
        is_shengci = command.startswith("shengci ")
        port, log = self.ports[_SHENGCI_PORT if is_shengci else _PROMETHEUS_PORT], Path(command.split()[-1])
        job = subprocess.Popen(["bash", "-c", f"exec {command}"], env=os.environ | {"SHENGCI_PORT": str(port)})
        self.stack.callback(job.wait, 90)
        self.stack.callback(job.terminate)
        self.jobs.append(job)
        wait_for_port(port, job, log)

    def _pipeline(self, stages):
        printed = Printed()
        for words in stages:
            line = " ".join(words)
            stage = _shengci(shlex.split(line), printed.out) if "shengci" in words else _bash(line, printed.out)
            printed = printed._replace(out="").then(stage)
        return printed


def _bash(command, stdin=""):
    shell = ["bash", "-o", "pipefail", "-c", command]
    done = subprocess.run(shell, input=stdin, capture_output=True, encoding="utf-8")
    return Printed(done.stdout, done.stderr, bool(done.returncode))


def _shengci(words, stdin):
    start = words.index("shengci")
    variables, arguments, saved_as = dict(pair.split("=", 1) for pair in words[:start]), words[start + 1 :], None
    if ">" in arguments:
        *arguments, _, saved_as = arguments
    with _as_a_process(stdin) as logged:
        done = CliRunner().invoke(build_app(arguments[0]), arguments, input=stdin, env=variables)
    errors = logged.getvalue() + done.stderr
    if isinstance(done.exception, ShengciError):
        errors += f"shengci: {done.exception}\n"
    elif done.exception and not isinstance(done.exception, SystemExit):
        raise done.exception
    if saved_as:
        Path(saved_as).write_bytes(done.stdout_bytes)
    return Printed("" if saved_as else done.stdout, errors, bool(done.exit_code))


@contextmanager
def _as_a_process(stdin):
    """Lends a command the process's real standard input and its signals, and gives what it logs."""
    log, handler = logging.getLogger("shengci"), logging.StreamHandler(io.StringIO())
    with ExitStack() as stack, tempfile.TemporaryFile() as piped:
        piped.write(stdin.encode())
        piped.seek(0)
        stack.callback(os.close, own_input := os.dup(0))
        stack.callback(os.dup2, own_input, 0)
        os.dup2(piped.fileno(), 0)
        for number in (signal.SIGTERM, signal.SIGINT):
            stack.callback(signal.signal, number, signal.getsignal(number))
        stack.callback(log.setLevel, log.level)
        stack.callback(log.removeHandler, handler)
        log.setLevel(logging.INFO)
        log.addHandler(handler)
        yield handler.stream
