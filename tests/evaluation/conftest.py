import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def cases():
    """Makes a table of two measurements and a class `y`, whose means lie `gap` apart."""

    def cases(rows, classes=2, seed=0, gap=1.0, decimals=6):
        rng = np.random.default_rng(seed)
        shares = np.arange(classes, 0, -1) / np.arange(classes + 1).sum()
        y = rng.choice(classes, rows, p=shares)
        x, z = rng.normal(gap * y), rng.normal(gap * (y % 2), 1 + y / 2)
        return pd.DataFrame({"x": x.round(decimals), "z": z.round(decimals), "y": y})

    return cases
