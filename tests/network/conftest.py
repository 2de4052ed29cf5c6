import itertools
import math

import numpy as np
import pytest

from bayesrule import Network


@pytest.fixture
def pump(examples):
    return Network.read(examples / "pump.bif")


@pytest.fixture(scope="session")
def random_network():
    """Up to 7 variables of 1 to 4 states, listed in no special order, with some zeros."""

    def random_network(seed):
        random = np.random.default_rng(seed)
        names = [f"v{i}" for i in range(random.integers(2, 8))]
        sizes = {name: random.choice([1, 2, 2, 2, 3, 3, 4]) for name in names} | {"v0": 3}
        parents, tables = {}, {}
        for i, name in enumerate(names):
            parents[name] = [p for p in random.permutation(names[:i]) if random.random() < 0.5]
            table = random.random([sizes[member] for member in (*parents[name], name)])
            table[(table < 0.2) & (table < table.max(axis=-1, keepdims=True))] = 0
            tables[name] = table / table.sum(axis=-1, keepdims=True)
        states = {name: list("abcd"[: sizes[name]]) for name in random.permutation(names)}
        return Network(states, parents, tables)

    return random_network


@pytest.fixture(scope="session")
def enumerated():
    """P(variable, evidence), by adding up every world that agrees with the evidence."""

    def enumerated(net, variable, evidence):
        choices = [
            [k for k, state in enumerate(net.states(name)) if evidence.get(name) in (None, state)]
            for name in net.variables
        ]
        families = [(net.table(name), [*net.parents(name), name]) for name in net.variables]
        joint = np.zeros(len(net.states(variable)))
        for states in itertools.product(*choices):
            world = dict(zip(net.variables, states, strict=True))
            joint[world[variable]] += math.prod(
                table[tuple(world[member] for member in family)] for table, family in families
            )
        return joint

    return enumerated
