"""What people have settled about products, and which row of a report each product then belongs to."""

from collections.abc import Callable, Sequence
from typing import NamedTuple


class Rulings(NamedTuple):
    """Products are named by the keys that their rows had when a person decided."""

    rejected: Sequence[str] = ()
    merges: Sequence[tuple[str, str]] = ()
    """A product and the one that it was merged into, the oldest first."""

    def resolved(self, canonical: Callable[[str], str] = str) -> dict[str, str | None]:
        """Maps each merged product to the one whose row it joins, and each rejected one to None.

        `canonical` gives today's key for an earlier one, since a brand's alias may have been learned meanwhile.
        A chain of merges ends at its last product, and a circle at the target of its latest merge.
        Rejecting a product rejects all that are one with it.
        """
        parents: dict[str, str] = {}

        def root_of(key: str) -> str:
            path = []
            while key in parents:
                path.append(key)
                key = parents[key]
            parents.update(dict.fromkeys(path, key))
            return key

        for merge in self.merges:
            key, into = map(canonical, merge)
            root, target = root_of(key), root_of(into)
            if root != target:
                parents[root] = target
            elif key == root != into:
                del parents[into]
                parents[key] = into
        rejected = {root_of(canonical(key)) for key in self.rejected}
        roots = {key: root_of(key) for key in [*parents, *rejected]}
        return {key: None if root in rejected else root for key, root in roots.items()}
