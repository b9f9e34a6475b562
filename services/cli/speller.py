"""`shengci train speller`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from shengci.services.cli import inputs
from shengci.services.cli.printing import progress

_DEBIAN_FONT = Path("/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc")
_DEBIAN_UNIHAN = Path("/usr/share/unicode/Unihan_DictionaryLikeData.txt.bz2")

log = logging.getLogger("shengci")


def train_speller(
    data: Annotated[Path, Option(help="The folder of corpora.")],
    output: Annotated[Path, Option(help="Where to write the model.")],
    font: Annotated[Path, Option(exists=True, help="Characters look alike if they do in this font.")] = _DEBIAN_FONT,
    unihan: Annotated[Path, Option(exists=True, help="Unicode's table of their parts.")] = _DEBIAN_UNIHAN,
) -> None:
    """Train the shipped model that corrects searches. It needs Pillow, which the `training` extra has."""
    from shengci.core.corpora import Corpora
    from shengci.miner.training import speller
    from shengci.miner.training.slips import Shapes

    inputs.check_writable(output)
    with progress() as show:
        speller.train_speller(Corpora(data), Shapes(font, unihan), show).save(output)
    log.info("Wrote %s.", output)
