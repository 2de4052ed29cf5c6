"""A network as boxes and arrows, with each variable's posterior as bars. Graphviz lays it out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch, Polygon
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from pygraphviz import AGraph

from bayesrule.base.errors import InputError, plural
from bayesrule.base.limits import require_within
from bayesrule.base.types import Array
from bayesrule.display.canvas import GREY, PALETTE, caption, inline_svg, new_figure, style
from bayesrule.network.evidence import Cases
from bayesrule.network.graph import Node
from bayesrule.network.inference import Engine

# Lengths are in points, as Graphviz has them.
_INCH = 72
_TITLE, _TEXT = 10, 9
_HEAD, _LINE, _PAD, _BAR, _SHARE, _MARGIN = 17, 12, 4, 36, 36, 8
_MOST_STATES = 8
_MOST_VARIABLES = 1000
_INFERRED, _OBSERVED = (PALETTE[0], "#dcebf5"), (PALETTE[1], "#fae0cc")  # The bars and the head.


class _Box(NamedTuple):
    title: str
    labels: list[str]
    shares: Array
    colours: tuple[str, str]
    width: float
    height: float


def plot_network(engine: Engine, evidence: Any) -> Figure:
    """`evidence` is one case, a table of one row, or the `Cases` of either."""
    nodes = engine.nodes
    require_within(len(nodes), _MOST_VARIABLES, "variables to draw", "Ask for marginals instead.")
    parts = iter(evidence if isinstance(evidence, Cases) else Cases(engine.graph, evidence))
    if (case := next(parts)).shape[1] != 1 or any(part.size for part in parts):
        raise InputError("A figure shows one case. Give the evidence of one.")
    posteriors = [posterior[0] for posterior in engine.marginals(case)]
    if not posteriors[0].any():
        raise InputError("This evidence is impossible in the network, so there is nothing to draw.")
    informed = engine.informed(case)[:, 0]
    with style(text for node in nodes for text in (node.name, *node.states[:100])):
        boxes = [
            _box(node, posteriors[v], informed[v], informed[v] and case[v, 0] < 0)
            for v, node in enumerate(nodes)
        ]
        centres, routes, (width, height) = _laid_out(nodes, boxes)
        figure = new_figure((width + 2 * _MARGIN) / _INCH, (height + 2 * _MARGIN) / _INCH)
        figure.set_layout_engine("none")
        axes = figure.add_axes((0, 0, 1, 1))
        axes.set(xlim=(-_MARGIN, width + _MARGIN), ylim=(-_MARGIN, height + _MARGIN))
        axes.set_axis_off()
        _draw_arcs(axes, routes)
        _draw_boxes(axes, boxes, centres)
    return figure


def network_html(engine: Engine) -> str:
    """The figure with no evidence, at its own size or as wide as the page."""
    figure = plot_network(engine, None)
    return f'<div style="max-width:{figure.get_figwidth():.1f}in">{inline_svg(figure)}</div>'


def _box(node: Node, posterior: Array, informed: bool, soft: bool) -> _Box:
    """Of many states, the most probable are shown, and the rest share a line."""
    shown = np.arange(len(posterior))
    if len(shown) > _MOST_STATES:
        shown = np.sort(np.argsort(-posterior, kind="stable")[: _MOST_STATES - 1])
    labels, shares = [caption(node.states[s], 26) for s in shown], posterior[shown]
    if others := len(posterior) - len(shown):
        labels.append(plural(others, "other"))
        shares = np.append(shares, np.delete(posterior, shown).sum())
    title = caption(node.name, 30) + (" (soft)" if soft else " (given)" if informed else "")
    beside = max(_width(label, _TEXT) for label in labels) + _PAD + _BAR + _SHARE
    width, height = max(_width(title, _TITLE), beside), _HEAD + len(labels) * _LINE + _PAD
    return _Box(
        title, labels, shares, _OBSERVED if informed else _INFERRED, width + 2 * _PAD, height
    )


def _width(text: str, size: float) -> float:
    font = FontProperties(size=size)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


def _laid_out(nodes: Sequence[Node], boxes: list[_Box]) -> tuple[Array, list[Array], Array]:
    """The boxes' centres, the arcs' routes, and the size of it all.

    A route is the tip of its arrow, and then the control points of cubic curves. Graphviz gets
    only numbers and sizes, so no name has to be quoted for it.
    """
    graph = AGraph(directed=True, nodesep=0.18, ranksep=0.4, pack=14, packmode="graph")
    for v, box in enumerate(boxes):
        size = {"width": box.width / _INCH, "height": box.height / _INCH}
        graph.add_node(v, shape="box", fixedsize=True, label="", **size)
    graph.add_edges_from(
        [(parent, v) for v, n in enumerate(nodes) for parent in n.parents], arrowsize=0.7
    )
    graph.layout("dot")
    corner, far = _points(graph.graph_attr["bb"])
    centres = np.vstack([_points(graph.get_node(v).attr["pos"]) for v in range(len(nodes))])
    routes = [_points(edge.attr["pos"].removeprefix("e,")) - corner for edge in graph.edges()]
    return centres - corner, routes, far - corner


def _points(text: str) -> Array:
    return np.array(text.replace(",", " ").split(), float).reshape(-1, 2)


def _draw_arcs(axes: Axes, routes: list[Array]) -> None:
    curves, heads = [], []
    for tip, *points in routes:
        curves.append(PathPatch(Path(points, [Path.MOVETO, *[Path.CURVE4] * (len(points) - 1)])))
        across = (tip - points[-1])[::-1] * (0.35, -0.35)
        heads.append(Polygon([tip, points[-1] + across, points[-1] - across]))
    axes.add_collection(
        PatchCollection(curves, facecolor="none", edgecolor="#555555", lw=0.9), False
    )
    axes.add_collection(PatchCollection(heads, facecolor="#555555", edgecolor="none"), False)


def _draw_boxes(axes: Axes, boxes: list[_Box], centres: Array) -> None:
    shapes, fills, edges = [], [], []

    def rectangle(
        x: float, top: float, width: float, height: float, fill: str, edge: str = "none"
    ) -> None:
        shapes.append([(x, top), (x + width, top), (x + width, top - height), (x, top - height)])
        fills.append(fill)
        edges.append(edge)

    for box, (x, y) in zip(boxes, centres, strict=True):
        left, right, top = x - box.width / 2, x + box.width / 2 - _PAD, y + box.height / 2
        rectangle(left, top, box.width, box.height, "white", GREY)
        rectangle(left, top, box.width, _HEAD, box.colours[1], GREY)
        axes.text(x, top - _HEAD + 5, box.title, size=_TITLE, ha="center")
        for line, (label, share) in enumerate(zip(box.labels, box.shares, strict=True), 1):
            base, start = top - _HEAD - line * _LINE + 1, right - _SHARE - _BAR
            rectangle(start, base + 7, _BAR, 8, "#eeeeee")
            rectangle(start, base + 7, _BAR * share, 8, box.colours[0])
            axes.text(left + _PAD, base, label, size=_TEXT)
            axes.text(right, base, _percent(share), size=_TEXT, ha="right")
    axes.add_collection(PolyCollection(shapes, facecolors=fills, edgecolors=edges, lw=0.7), False)


def _percent(share: float) -> str:
    """What is unlikely never reads as impossible, nor what is likely as certain."""
    if share == 0 or share > 1 - 1e-12:
        return f"{share:.0%}"
    return "<0.1%" if share < 0.001 else ">99%" if share > 0.999 else f"{share:.1%}"
