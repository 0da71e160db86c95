"""Time `review --no-model` beside the plain suite, on each commit of a range.

Use a clone that you can spare, since each commit is checked out in turn. Give several clones to
get one median and 90th percentile over all of their commits.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import click
from git import Repo
from measuring import timed

from reviewer.session import open_session

# The `review` command, which also says how many test runs it started.
_COUNTING_REVIEW = """
import atexit, sys
from reviewer.cli import main
from reviewer.testing.matrix import TestMatrix
runs, run, file = [], TestMatrix._run, sys.argv.pop(1)
TestMatrix._run = lambda *given, **named: runs.append(1) or run(*given, **named)
atexit.register(lambda: open(file, "w").write(str(len(runs))))
main()
"""


class Timing(NamedTuple):
    suite: float
    review: float
    runs: int
    changes_an_expectation: bool


def time_commit(clone: Path, scratch: str) -> Timing | None:
    """None for a review that is incomplete, whose time says nothing."""
    with open_session(clone, base="HEAD~1") as session:
        suite = timed(session.root.tests.runner.rerun_command([]), clone, {})
    counted = Path(scratch, "runs")
    options = ["--no-model", "--base=HEAD~1", "--head=HEAD", "--format=json"]
    command = [sys.executable, "-P", "-c", _COUNTING_REVIEW, str(counted), *options]
    review = timed(command, clone, {"DEMUR_CACHE_DIR": f"{scratch}/cache"})
    if review.code not in (0, 1):
        return None
    rules = {finding["rule"] for finding in json.loads(review.output)["findings"]}
    runs = int(counted.read_text())
    return Timing(suite.seconds, review.seconds, runs, "expectation-changed" in rules)


@click.command(help=__doc__)
@click.option(
    "--commits",
    "ranges",
    type=(click.Path(exists=True, resolve_path=True, path_type=Path), str),
    multiple=True,
    required=True,
    metavar="CLONE FROM..TO",
    help="FROM only warms the caches.",
)
def main(ranges: tuple[tuple[Path, str], ...]) -> None:
    timings = []
    for clone, commits in ranges:
        git = Repo(clone).git
        listed = git.rev_list("--first-parent", "--reverse", commits).split()
        with tempfile.TemporaryDirectory() as scratch:
            git.checkout(commits.partition("..")[0])
            time_commit(clone, scratch)
            for commit in listed:
                git.checkout(commit)
                timing = time_commit(clone, scratch)
                said = (
                    timing
                    and f"{timing.review:.1f} s, suite {timing.suite:.1f} s, {timing.runs} runs"
                )
                click.echo(f"{clone.name} {commit[:8]} {said or 'incomplete'}")
                timings += [timing] if timing else []
    if len(timings) < 2:
        raise click.ClickException("fewer than two reviews finished; run `review doctor` there")
    ratios = [timing.review / timing.suite for timing in timings]
    median, ninetieth = statistics.median(ratios), statistics.quantiles(ratios, n=10)[-1]
    click.echo(f"{len(ratios)} commits: median {median:.1f}x, 90th percentile {ninetieth:.1f}x")
    if runs := [timing.runs for timing in timings if timing.changes_an_expectation]:
        click.echo(f"{len(runs)} change an expectation: median {statistics.median(runs):g} runs")


if __name__ == "__main__":
    main()
