"""The cache of compiled kernels, in a copy of the package with three small modules added."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import grimp
import pytest

import shengci
from shengci.core.sources import dependencies

MODULES = {
    "sizes": "STEP = 1\n",
    "helpers": "from shengci.core.kernels import inlined\nfrom shengci.lexicon import sizes\n\n"
    "@inlined\ndef step(x):\n    return x + sizes.STEP\n",
    "loops": "from shengci.core.kernels import kernel\nfrom shengci.lexicon.helpers import step\n\n"
    "@kernel\ndef twice(x):\n    return step(step(x))\n",
}
CALL = "from shengci.lexicon.loops import twice; print(twice(10), len(twice.stats.cache_misses))"
# Root can write anywhere unless it drops its capabilities.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.getuid() == 0 else []


class Install:
    def __init__(self, folder):
        self.folder, self.package = folder, folder / "site" / "shengci"
        shutil.copytree(
            Path(shengci.__file__).parent, self.package, ignore=shutil.ignore_patterns("__pycache__", "*.npz")
        )
        for name, source in MODULES.items():
            (self.package / f"lexicon/{name}.py").write_text(source)

    def change(self, file, old, new):
        path = self.package / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))

    def call(self):
        """The kernel's result, and whether it was compiled."""
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder / "home"), "PYTHONPATH": str(self.package.parent)}
        printed = subprocess.check_output([*UNPRIVILEGED, sys.executable, "-B", "-c", CALL], env=env, cwd=self.folder)
        result, compilations = map(int, printed.split())
        return result, bool(compilations)

    def cached(self):
        return list(self.folder.rglob("*.nb[ic]"))


@pytest.fixture
def install(tmp_path):
    yield Install(tmp_path)
    subprocess.run(["chmod", "-R", "u+w", tmp_path], check=True)


def test_the_cache_follows_helpers_and_constants_and_nothing_else(install):
    assert install.call() == (12, True)
    files = len(install.cached())
    install.change("services/settings.py", "import", "import ")
    install.change("lexicon/formats.py", "import", "import ")
    assert install.call() == (12, False)
    install.change("lexicon/helpers.py", "x +", "x -")
    assert install.call() == (8, True)
    install.change("lexicon/sizes.py", "1", "3")
    assert install.call() == (4, True)
    install.change("lexicon/loops.py", "def twice", "def twice ")
    install.change("lexicon/loops.py", "@kernel", "\n@kernel")
    assert install.call() == (4, True)
    assert len(install.cached()) == files > 0


def test_a_read_only_install_caches_in_the_home_folder_or_not_at_all(install):
    subprocess.run(["chmod", "-R", "a-w", install.folder], check=True)
    assert (install.call(), install.cached()) == ((12, True), [])
    install.folder.chmod(0o700)
    assert [install.call(), install.call()] == [(12, True), (12, False)]
    assert all(path.is_relative_to(install.folder / "home") for path in install.cached())


def test_every_import_of_a_module_with_kernels_is_followed():
    graph = grimp.build_graph("shengci", exclude_type_checking_imports=True, cache_dir=None)
    with_kernels = graph.find_modules_that_directly_import("shengci.core.kernels")
    assert with_kernels
    for module in with_kernels:
        assert graph.find_upstream_modules(module) <= dependencies(module), module
