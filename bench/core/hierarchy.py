"""Classes in groups, and groups in larger groups."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .arrays import Array, read_only
from .errors import InputError, listed
from .messages import warn
from .names import lacking, lookalikes, match, spelling, unified
from .values import admitted, is_frame

ROOT = "(any)"  # the name of the node that holds all classes, if the user gives it none


class Hierarchy(Mapping[Any, str]):
    """A tree of classes, as a plugin gets it in `parents`. It is a dict from each node to its
    parent.

    A node is a class, a group of classes, or the root. The classes come first, in their own order.

    Parameters
    ----------
    classes : list
        The class of each column.
    parents : dict
        The parent of each class, and of each group in turn. A node with none hangs from the root.

    Attributes
    ----------
    nodes : list
        The name of each node.
    members : array of bool, (nodes, classes)
        The classes under each node.
    depths : array
        Each node's number of steps from the root.
    paths : array, (classes, steps)
        The nodes from each class up to the root. The root is repeated to fill a short row.

    Examples
    --------
    >>> tree = bench.Hierarchy(["cat", "dog", "cod"], {"cat": "pet", "dog": "pet", "cod": "fish"})
    >>> tree.members[tree.nodes.index("pet")]
    array([ True,  True, False])
    """

    def __init__(self, classes: Iterable[Any], parents: Mapping[Any, str]) -> None:
        self._parents: dict[Any, str] = dict(parents)
        lineages = [self._lineage(name) for name in classes]
        if len({lineage[-1] for lineage in lineages}) > 1:
            lineages = [[*lineage, ROOT] for lineage in lineages]
        groups = dict.fromkeys(name for lineage in lineages for name in lineage[1:])
        self.nodes = [*(lineage[0] for lineage in lineages), *groups]

        number_of = {name: number for number, name in enumerate(self.nodes)}
        paths = np.full((len(lineages), max(map(len, lineages))), number_of[lineages[0][-1]])
        members = np.zeros((len(self.nodes), len(lineages)), dtype=bool)
        depths = np.zeros(len(self.nodes), dtype=int)
        for column, lineage in enumerate(lineages):
            path = [number_of[name] for name in lineage]
            paths[column, : len(path)] = path
            members[path, column] = True
            depths[path] = range(len(path))[::-1]
        self.paths, self.members, self.depths = map(read_only, (paths, members, depths))

    def _lineage(self, name: Any) -> list[Any]:
        lineage = [name]
        while lineage[-1] in self._parents:
            parent = self._parents[lineage[-1]]
            if parent in lineage:
                raise InputError(f"The parents go round in a circle: {listed([*lineage, parent])}.")
            lineage.append(parent)
        return lineage

    def __getitem__(self, name: Any) -> str:
        return self._parents[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._parents)

    def __len__(self) -> int:
        return len(self._parents)

    def __repr__(self) -> str:
        return f"<Hierarchy: {len(self.paths)} classes, {len(self.nodes)} nodes>"

    def node_of(self, sets: Array) -> Array:
        """The number of the lowest node whose classes are just those of each set, or else -1."""
        paths = self.paths[sets.argmax(axis=1)]
        has_the_size = self.members.sum(axis=1)[paths] == sets.sum(axis=1, keepdims=True)
        nodes = paths[np.arange(len(sets)), has_the_size.argmax(axis=1)]
        return np.where((self.members[nodes] == sets).all(axis=1), nodes, -1)


def _links(given: Any) -> list[tuple[Any, Any]]:
    if is_frame(given):
        places = match(["class", "parent"], list(given.columns))
        if min(places) < 0:
            raise InputError(
                f"The parents need the columns class and parent, and have {listed(given.columns)}."
            )
        return list(given.iloc[:, places].itertuples(index=False, name=None))
    if not hasattr(given, "items"):
        raise InputError("The parents are a dict {class: parent}, or a table of those two columns.")
    if isinstance(given, Hierarchy):
        return [(node, given.get(node)) for node in given.nodes if node != ROOT]
    links = list(given.items())
    if any(np.ndim(parent) or isinstance(parent, set | Mapping) for _, parent in links):
        raise InputError("A dict of parents has the form {class: parent}, with one name for each.")
    return links


def _name(parent: Any) -> str:
    """Empty for a node that has no parent."""
    is_missing = not isinstance(parent, str) and str(parent) in ("None", "nan", "<NA>")
    return "" if is_missing else spelling(parent)


def checked_links(given: Any, classes: Sequence[Any], unknown: Sequence[Any]) -> list[list[Any]]:
    """A user's parents as pairs [child, parent], with each name in one spelling."""
    links = [(child, _name(parent)) for child, parent in _links(admitted(given))]
    named = [parent for _, parent in links if parent]
    groups = sorted(set(unified(named, [1] * len(named))))
    if absent := lacking(classes, list(dict.fromkeys(spelling(child) for child, _ in links))):
        raise InputError(
            f"The parents have no line for {listed(absent)}. Give each class one, with a blank "
            "parent if it is in no group."
        )
    if both := sorted(set(groups) & {*map(spelling, classes), ROOT}):
        raise InputError(
            f"{listed(both)} is both a class and a parent, so an answer could mean either. Give "
            f"the group a name of its own, such as 'group {both[0]}'."
        )
    for alike in lookalikes(groups):
        raise InputError(
            f"The parents {listed(alike)} may be one group. Spell them alike, or apart."
        )
    if not groups:
        raise InputError("The parents are all blank.")

    nodes = [*classes, *groups]
    child_places = match((child for child, _ in links), nodes, exclusive=False)
    parent_places = match((parent for _, parent in links), groups, exclusive=False)
    parent_of: dict[Any, str] = {}
    for (child, _), at, above in zip(links, child_places, parent_places, strict=True):
        node, parent = nodes[at] if at >= 0 else child, groups[above] if above >= 0 else ""
        if parent_of.setdefault(node, parent) != parent:
            raise InputError(f"{node!r} has two parents: {parent_of[node]!r} and {parent!r}.")

    used = Hierarchy(classes, {node: own for node, own in parent_of.items() if own}).nodes
    if unused := lacking((node for node in parent_of if node not in used), unknown):
        warn(f"These are left out of the parents, as no class is under them: {listed(unused)}.")
    return [[node, parent_of[node]] for node in used if parent_of.get(node)]
