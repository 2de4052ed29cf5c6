"""The command line of a benchmark that has several jobs."""

import argparse
from pathlib import Path


def run_named(description, *jobs):
    """Run the job that the command line names, on the folder that follows it."""
    named = {job.__name__: job for job in jobs}
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=named)
    parser.add_argument("folder", type=Path, nargs="?")
    arguments = parser.parse_args()
    named[arguments.job](arguments.folder)
