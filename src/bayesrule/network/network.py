"""A discrete Bayesian network."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bayesrule.base.files import whole_file
from bayesrule.base.types import FilePath
from bayesrule.network.bif_reader import parse_bif
from bayesrule.network.bif_writer import bif_lines
from bayesrule.network.nodes import Names, build, parents_first


class Network:
    def __init__(
        self,
        states: Mapping[Any, Any],
        parents: Mapping[Any, Any] | None = None,
        tables: Mapping[Any, Any] | None = None,
    ) -> None:
        self.nodes = build(states, parents or {}, tables)
        self._descent = parents_first(self.nodes)
        self._names = Names(states, "variable", " in the network")

    @classmethod
    def read(cls, path: FilePath) -> "Network":
        return cls(*parse_bif(Path(path).read_text("utf-8-sig"), str(path)))

    def write(self, path: FilePath) -> None:
        with whole_file(path) as draft, draft.open("w", encoding="ascii", newline="\n") as file:
            file.writelines(bif_lines(self.nodes))

    @property
    def variables(self) -> list[str]:
        return list(self._names.all)

    def states(self, variable: object) -> list[str]:
        return list(self.nodes[self._names.find(variable)].states)
