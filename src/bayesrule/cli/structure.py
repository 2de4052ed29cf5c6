"""`bayesrule structure`: learn a Bayesian network from a table."""

import re
from collections.abc import Sequence
from pathlib import Path

from bayesrule.base.errors import InputError
from bayesrule.base.names import matches
from bayesrule.base.saving import FIGURE_ENDINGS, descriptor_of, protect_inputs
from bayesrule.cli.console import note, show
from bayesrule.cli.flags import column_names, comma_list, flag
from bayesrule.cli.inputs import opened
from bayesrule.cli.options import FILES, ReadingFlags, _one_or_by_name
from bayesrule.decision.policy import ByLabel

_ARROW = re.compile("->|→|:|：")


def structure(
    reading: ReadingFlags,
    files: list[Path] = FILES,
    require: list[str] | None = flag(
        "Arcs to keep, as a:b or 'a->b'.", "PARENT:CHILD", panel="Arcs"
    ),
    forbid: list[str] | None = flag(
        "Arcs to rule out. * is any variable.", "PARENT:CHILD", panel="Arcs"
    ),
    max_parents: int | None = flag("The most parents of one variable.", "N", panel="Arcs"),
    bins: int | None = flag("Bins for a numeric column; 3 to 8 by default.", "N", panel="Columns"),
    kinds: str | ByLabel = flag(
        "categorical, binned or ignore.", "COLUMN=KIND", "--kind", "Columns", _one_or_by_name
    ),
    ignore: list[str] | None = flag("Columns to leave out.", "COLUMN", panel="Columns"),
    weight: str | None = flag("A column of row weights.", "COLUMN", panel="Columns"),
    m: float | None = flag("The m of the m-estimate. Add-one by default.", "ROWS", panel="Columns"),
    output: Path | None = flag("Save the network as BIF.", "FILE", "-o --output", endings=[".bif"]),
    plot: Path | None = flag("Draw it, as .svg, .png or .pdf.", "FILE", endings=FIGURE_ENDINGS),
) -> None:
    """Learn the arcs and tables of a Bayesian network from a table. An arc is not a cause."""
    from bayesrule.display.terminal import grid
    from bayesrule.network.network import Network

    for path in output, plot:
        protect_inputs(path, files)
    named = [name for name in (weight, *comma_list(ignore)) if name and not name.isdecimal()]
    with opened(files, reading, named) as source:
        net = Network.learn(
            source,
            require=_arcs(require, source.names),
            forbid=_arcs(forbid, source.names),
            max_parents=max_parents,
            bins=bins,
            kinds=kinds,
            ignore=column_names(ignore, source.names),
            weight=weight,
            m=m,
        )
    note(line for line in net.notes if line not in source.notes)
    if output:
        net.write(output)
    if not (output and descriptor_of(output) == 1):
        rows = [(v, ", ".join(net.parents(v)), len(net.states(v))) for v in net.variables]
        show(grid(["variable", "parents", "states"], rows, left=2))
    if plot:
        from bayesrule.display.canvas import save_figure
        from bayesrule.display.network_plot import plot_network

        save_figure(plot_network(net._engine, None), plot)
    note("An arc shows a dependence in these rows. It is not a cause, and may point either way.")
    note(f"Saved {output}." if output else "Nothing was saved. To keep it, add -o net.bif.")


def _arcs(texts: list[str] | None, names: Sequence[str]) -> list[tuple[str, str]]:
    """Each `a:b,c:d` as pairs. A name may hold ':' or ',': the columns' names decide."""

    def splits(text: str) -> list[tuple[str, str]]:
        return [(text[: m.start()].strip(), text[m.end() :].strip()) for m in _ARROW.finditer(text)]

    def known(text: str) -> list[tuple[str, str]]:
        return [ends for ends in splits(text) if all(e == "*" or matches(e, names) for e in ends)]

    arcs = []
    for text in texts or ():
        for arc in [text] if known(text) else comma_list([text]):
            if not splits(arc):
                raise InputError(f"An arc is written PARENT:CHILD, which {arc!r} is not.")
            arcs.append((known(arc) or splits(arc))[0])
    return arcs
