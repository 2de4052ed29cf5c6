"""The process that runs the command line: `bayesrule`, or `python -m bayesrule`."""

import gc
import os


def run() -> None:
    # Collecting garbage among the libraries' own objects is a fifth of a short command's time.
    gc.set_threshold(100_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Our own threads share out the work.
    from bayesrule.cli.app import main

    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
