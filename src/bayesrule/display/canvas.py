"""What every figure shares: its look, its fonts, and how it is saved or put in a page."""

import hashlib
import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import hsv_to_rgb, to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.rcsetup import cycler
from rich.cells import cell_len, chop_cells
from rich.console import Console

from bayesrule.base.errors import InputError, warn
from bayesrule.base.language import _
from bayesrule.base.names import label_text, listing
from bayesrule.base.saving import atomic_write
from bayesrule.base.translation import translate
from bayesrule.base.types import FilePath
from bayesrule.display.terminal import plain

PALETTE = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),  # Okabe and Ito
    *("#332288", "#882255", "#999933", "#44aa99", "#aa4499", "#117733"),  # Tol
)
INK = "#222222"
GREY = "#808080"
MARKERS = "osD^"  # Shapes tell classes apart where a page is printed in grey.

_FORMATS = {".svg": {"Date": None}, ".png": {}, ".pdf": {"CreationDate": None}}
_CJK_FONTS = re.compile(
    "Noto Sans (CJK )?SC|Source Han Sans|Microsoft YaHei|PingFang|Hiragino Sans|Heiti|SimHei"
    "|WenQuanYi|Droid Sans Fallback|Arial Unicode|Noto Sans CJK|Noto Serif CJK|SimSun"
)
_LOOK: dict[Any, Any] = {
    "axes.edgecolor": GREY,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.formatter.use_mathtext": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "font.size": 10,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "savefig.dpi": 150,
    "svg.fonttype": "none",
    "svg.hashsalt": "bayesrule",
    "text.color": INK,
    "text.parse_math": False,
    "text.usetex": False,
}


def colour(position: int) -> str:
    """The colour of a class. Past the palette, hues step by the golden ratio."""
    if position < len(PALETTE):
        return PALETTE[position]
    return to_hex(tuple(hsv_to_rgb((position * 0.618034 % 1, 0.6, 0.55 + 0.15 * (position % 3)))))


def caption(label: object, most: int = 40) -> str:
    """A label on one line of `most` letters, in which a Chinese character counts as two.

    Control characters are spelled out. A long label loses its middle, since labels often differ
    only at one end.
    """
    text = plain(label_text(translate(label)).replace("\n", " ")).plain
    if cell_len(text) <= most:
        return text
    head, tail = (chop_cells(end[:most], (most - 1) // 2)[0] for end in (text, text[::-1]))
    return f"{head}…{tail[::-1]}"


def wrapped(label: object, width: int, lines: int = 3) -> str:
    """A caption on as many lines of `width` letters as it needs, up to about `lines`."""
    return "\n".join(
        line.plain.strip() for line in plain(caption(label, width * lines)).wrap(Console(), width)
    )


def style(labels: Iterable[object] = ()) -> AbstractContextManager[None]:
    """Build figures inside this block. `labels` are the users' words that they will show.

    No text is read as mathtext, so a logarithmic axis needs a plain tick formatter.
    """
    own_words = _("Calibration")  # Stands for the script of the figure's own words.
    shown = [caption(label) for label in (own_words, *labels)]
    return _settings([*_fonts_for(shown), "sans-serif"])


@contextmanager
def _settings(fonts: list[str]) -> Iterator[None]:
    with mpl.rc_context(_LOOK | {"font.family": fonts}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def _fonts_for(labels: list[str]) -> list[str]:
    """The fewest installed fonts that have every character of the labels."""
    installed = {font.name for font in font_manager.fontManager.ttflist}
    cjk = sorted(filter(_CJK_FONTS.match, installed), key=lambda name: ("SC" not in name, name))
    fonts, missing = [], set("a").union(*labels)
    for name in ["DejaVu Sans", *cjk]:
        font = get_font(findfont(FontProperties(family=[name])))
        if found := {character for character in missing if font.get_char_index(ord(character))}:
            fonts.append(name)
            missing -= found
        if not missing:
            return fonts
    undrawn = [label for label in labels if missing & set(label)]
    warn(
        f"No font that matplotlib knows can draw {listing(undrawn)}. "
        "For Chinese, Japanese or Korean, install Noto Sans CJK (fonts-noto-cjk on Debian), "
        f"then delete the font list in {mpl.get_cachedir()}."
    )
    return fonts


class _StyledFigure(Figure):
    """Ticks are made while a figure is drawn, so it takes its style along."""

    fonts: list[str]

    def draw(self, renderer: RendererBase) -> None:
        with _settings(self.fonts):
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with _settings(self.fonts):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=100)
        return image.getvalue()


def new_figure(width: float, height: float) -> Figure:
    """An empty figure, in inches, that lays itself out. Call it inside `style`."""
    figure = _StyledFigure((width, height), layout="constrained")
    figure.fonts = list(mpl.rcParams["font.family"])
    return figure


def legend(on: Axes | Figure, entries: Iterable[tuple[Artist, object]], **options: Any) -> None:
    """A legend of (artist, label). Unlike a bare `legend()`, it keeps labels such as '_a'."""
    artists, labels = zip(*entries, strict=True)
    on.legend(artists, [caption(label) for label in labels], **options)


def legend_above(axes: Axes, entries: Sequence[tuple[Artist, object]]) -> None:
    """A legend that covers nothing, in as many columns as fit a small figure."""
    widest = max(cell_len(caption(label)) for _artist, label in entries)
    legend(
        axes,
        entries,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=max(
            1, min(44 // (widest + 6), len(entries) if len(entries) != 4 or widest < 6 else 2)
        ),
        fontsize=9,
        borderaxespad=0.1,
        borderpad=0.2,
        handletextpad=0.4,
        handlelength=1.5,
        columnspacing=1,
        labelspacing=0.25,
    )


def save_figure(figure: Figure, path: FilePath) -> None:
    """Write SVG, PNG or PDF, as the extension says."""
    extension = Path(path).suffix.lower()
    if extension not in _FORMATS:
        raise InputError(f"Cannot draw to {path}. End the name with .svg, .png or .pdf.")
    with atomic_write(path) as draft:
        figure.savefig(draft, format=extension[1:], metadata=_FORMATS[extension])


def inline_svg(figure: Figure) -> str:
    """An <svg> element as wide as its container. Its ids start with a hash of its content."""
    text, metadata = io.StringIO(), dict.fromkeys(["Date", "Creator", "Format", "Type"])
    figure.savefig(text, format="svg", metadata=metadata)
    svg = text.getvalue()[text.getvalue().index("<svg") :]
    svg = re.sub(r' width="[^"]*" height="[^"]*"', ' width="100%"', svg, count=1)
    prefix = "f" + hashlib.sha256(svg.encode()).hexdigest()[:6]

    def tidy(tag: re.Match[str]) -> str:
        short = re.sub(r"(\d\d\.\d\d)\d+", r"\1", " ".join(tag[0].split()))
        short = re.sub(r'^<g id="[^"]*"', "<g", short)  # Nothing refers to a group.
        return re.sub(r'( id="|url\(#|href="#)', rf"\1{prefix}", short)

    return re.sub(r">\s*\n\s*<", "><", re.sub("<[^>]*>", tidy, svg)).strip()
