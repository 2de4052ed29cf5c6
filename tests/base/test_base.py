import multiprocessing
import os
import subprocess
import sys

import numpy as np
import pytest

import bayesrule as br
from bayesrule.base.saving import atomic_write
from bayesrule.base.threads import in_parallel, thread_count


def test_an_interrupted_write_keeps_the_old_file_and_leaves_no_draft(tmp_path):
    path = tmp_path / "model.json"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("model.json", "old")]


def test_the_thread_count_can_be_set_and_results_stay_in_order(monkeypatch):
    monkeypatch.setenv("BAYESRULE_THREADS", "1")
    br.set_threads(3)
    assert thread_count() == 3
    assert list(in_parallel(abs, range(0, -50, -1))) == list(range(50))
    with pytest.raises(br.InputError, match="1 or more"):
        br.set_threads(0)


def fit_and_exit(X, y):
    sys.exit(br.NaiveBayes().fit(X, y).score(X, y) < 0.99)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_can_fit():
    y = np.arange(10**6) % 2
    X = np.random.default_rng(0).normal(size=(10**6, 2)) + 9 * y[:, None]
    br.NaiveBayes().fit(X, y)
    child = multiprocessing.get_context("fork").Process(
        target=fit_and_exit, args=(X, y), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def python(code, **variables):
    return subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        check=True,
    )


def test_kernels_compile_and_say_so_with_no_writable_cache():
    code = (
        "import numba.core.caching as c; c.CacheImpl._locator_classes = []\n"
        "import numpy as np; from bayesrule.stats.cuts import even_boundaries\n"
        "print(even_boundaries(np.ones(4), 2))"
    )
    result = python(code)
    assert (result.stdout, "compiling" in result.stderr) == ("[2]\n", True)


def test_deciding_loads_no_slow_library():
    code = (
        "import sys, bayesrule.cli.app, bayesrule as br\n"
        "br.decide([[1, 2]], prior={'a': 0.5, 'b': 0.5})\n"
        "print({'numba', 'sklearn', 'scipy', 'pandas', 'matplotlib'} & set(sys.modules))"
    )
    assert python(code).stdout == "set()\n"


def test_every_public_name_loads():
    assert all(getattr(br, name).__name__ == name for name in br.__all__)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_cut_off_kernel_cache_is_compiled_again(suffix, tmp_path):
    (tmp_path / "double.py").write_text(
        "from bayesrule.base.kernel import kernel\n"
        "@kernel\ndef double(x):\n    return 2 * x\nprint(double(21))\n"
    )
    command, cache = [sys.executable, tmp_path / "double.py"], {"NUMBA_CACHE_DIR": str(tmp_path)}
    for _ in range(2):
        assert subprocess.check_output(command, env=os.environ | cache).strip() == b"42"
        (stored,) = tmp_path.rglob(f"*.{suffix}")
        stored.write_bytes(stored.read_bytes()[:40])
