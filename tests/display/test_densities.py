import io
import re
from xml.etree import ElementTree

import pytest
from matplotlib import font_manager
from pytest import approx
from scipy.stats import gamma, multivariate_normal, norm, poisson

import bayesrule as br
from bayesrule.display.canvas import colour, inline_svg

pytestmark = pytest.mark.filterwarnings("error")


def two(first, second, labels="ab"):
    return br.Problem({labels[0]: (0.5, first), labels[1]: (0.5, second)})


def test_the_three_figures():
    densities, posteriors, regions = br.plot(two(norm(), norm(2))).axes
    x, y = densities.lines[0].get_data()
    assert y == approx(norm.pdf(x))
    assert posteriors.lines[0].get_ydata() == approx(y / (y + norm.pdf(x, 2)))
    assert regions.lines[0].get_ydata() == approx(y / 2)
    assert f"{norm.sf(1):.4g}" in regions.get_title("left")
    assert regions.collections[0].get_paths()[0].vertices[:, 0].min() == approx(1)


def test_counts_have_bars_for_their_errors():
    bars = br.plot(two(poisson(1), poisson(4))).axes[2].containers
    assert sum(bar.get_height() for bar in bars[1]) == approx(poisson.cdf(2, 4) / 2)


def test_a_spike_gets_a_close_up_and_a_pole_sets_no_scale():
    whole, close = br.plot(two(norm(0, 100), norm(37.3, 1e-6))).axes[:2]
    assert whole.get_ylim()[1] < 0.01 < norm.pdf(0, 0, 1e-6) < close.get_ylim()[1]
    assert br.plot(two(gamma(0.5), norm())).axes[0].get_ylim()[1] < 10


def test_a_plane_and_no_more():
    plane = two(multivariate_normal([0, 0]), multivariate_normal([2, 0]))
    boundary = br.plot(plane).axes[0].collections[1].get_paths()[0]
    assert boundary.vertices[:, 0] == approx(1, abs=1e-6)
    with pytest.raises(br.InputError, match="this has 3"):
        br.plot(two(multivariate_normal([0, 0, 0]), multivariate_normal([1, 0, 0])))


def test_labels_stay_text():
    labels = ["_[b]$_$", '<i id="x">\x01']
    figure = br.plot(two(norm(), norm(2), labels), threshold=0, review=0.2)
    figure.savefig(io.BytesIO())
    svg = inline_svg(figure)
    words = set(ElementTree.fromstring(svg).itertext())
    assert {"_[b]$_$ (0.5)", '<i id="x">\\x01 (0.5)'} <= words
    assert set(re.findall(r'(?:url\(|href=")#(\w+)', svg)) <= set(re.findall(r' id="(\w+)"', svg))


def test_a_missing_font_is_named_once(monkeypatch):
    latin = [font for font in font_manager.fontManager.ttflist if "DejaVu" in font.name]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", latin)
    with pytest.warns(br.BayesruleWarning, match="Noto Sans CJK") as caught:
        br.plot(two(norm(), norm(2), ["正常", "异常"])).savefig(io.BytesIO())
    assert len(caught) == 1


def test_classes_differ_in_colour():
    assert len({colour(i) for i in range(64)}) == 64
