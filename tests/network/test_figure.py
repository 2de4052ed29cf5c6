import itertools
import re

import pytest

from bayesrule import InputError, Network
from bayesrule.display.network_plot import plot_network


def texts(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def test_the_figure_states_the_posteriors(pump):
    shown = texts(plot_network(pump._engine, {"Heat": "high"}))
    first, share, second, _ = shown[shown.index("Bearing") :][1:5]
    assert (first, second) == ("sound", "worn")
    assert float(share[:-1]) == pytest.approx(56.25, abs=0.051)
    assert "Heat (given)" in shown


@pytest.mark.filterwarnings("ignore:No font")
def test_no_two_texts_overlap():
    states = {
        "天气状况": ["晴朗", "雷阵雨转多云"],
        "W" * 50: [f"state {k}" for k in range(30)],
        "$a$": ["M" * 40, "b"],
        "apart": ["x"],
    }
    net = Network(states, {"$a$": ["天气状况", "W" * 50]})
    figure = plot_network(net._engine, {"$a$": {"M" * 40: 1, "b": 3}})
    assert {"23 others", "$a$ (soft)", "75.0%"} <= set(texts(figure))
    figure.draw_without_rendering()
    boxes = [text.get_window_extent().padded(-2) for text in figure.axes[0].texts]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_only_one_possible_case_is_drawn(pump):
    with pytest.raises(InputError, match="one case"):
        plot_network(pump._engine, pump.sample(2))
    with pytest.raises(InputError, match="impossible"):
        plot_network(pump._engine, {"Bearing": "sound", "Inlet": "clear", "Noise": "rattle"})


def test_a_notebook_gets_the_figure(pump):
    assert re.search("<svg.*>90.0%<.*</svg>", pump._repr_html_(), re.DOTALL)
