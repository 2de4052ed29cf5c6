import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def draw(rng):
    """Rows of one distribution. Only `size` and `site` tell the class."""

    def draw(rows, share=0.3):
        y = (rng.random(rows) < share).astype(int)
        days = pd.to_timedelta(rng.integers(0, 900, rows), "D")
        columns = {
            "size": rng.normal(2 * y, 1),
            "noise": rng.normal(size=rows),
            "visits": rng.poisson(1, rows),
            "day": pd.Timestamp("2020-01-01") + days,
            "site": np.array(["a", "b", "c", "d"])[rng.integers(0, 3, rows) + y],
            "city": np.char.add("c", rng.zipf(1.5, rows).astype(str)),
        }
        return pd.DataFrame(columns).assign(y=y)

    return draw
