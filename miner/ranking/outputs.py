"""What the ranker's MLPs say of a candidate."""

from enum import IntEnum


class Output(IntEnum):
    """The logits of the scorer and the rescorer. The prefilter has only the first."""

    IS_TERM = 0  # A whole word or name.
    IS_NAME = 1  # If whole, it names something.
