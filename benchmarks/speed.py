"""Time `review` beside ruff, its security rules, mypy and pytest run one after another.

Check out a branch that changes source and tests, in a clone that you can spare: a comment is
added to one changed file before each round, and taken out at the end.
"""

import shlex
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import click
import git
from measuring import MODELS, REVIEW, instant_model, measure, require_verdict

from reviewer.change.kinds import is_python, is_source
from reviewer.checks.ruff import our_ruff
from reviewer.execution.interpreter import default_python, describe
from reviewer.policy import load_policy


def plain_tools(
    repo: Path, changed: list[str], policy: str | None, types: str, scratch: str
) -> dict[str, list[str]]:
    """The project's own tools where it has them, as `review` chooses."""
    python = describe(default_python([repo]))
    project, ruff = str(python.executable), str(python.program("ruff") or our_ruff())
    mypy = [project if python.has("mypy") else sys.executable, "-m", "mypy"]
    mypy += ["--python-executable", project, "--cache-dir", f"{scratch}/mypy"]
    rules = load_policy(lambda n: (repo / n).read_text() if (repo / n).exists() else None, policy)
    return {
        "ruff": [ruff, "check", "--no-fix", "--no-fix-only", *changed],
        "security": [ruff, "check", "--isolated", "--select", "S", *filter(is_source, changed)],
        "mypy": [*mypy, *(shlex.split(types) or changed)],
        "pytest": [project, "-m", "pytest", "-q", *rules.tests.args],
    }


@click.command(help=__doc__)
@click.argument("repo", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--base", required=True)
@click.option("--policy")
@click.option("--mypy", "types", default="", help="mypy's arguments.  [default: changed files]")
@click.option("--rounds", default=5, show_default=True)
def main(repo: Path, base: str, policy: str | None, types: str, rounds: int) -> None:
    names = git.Git(repo).diff("--name-only", "-z", "--diff-filter=d", "--merge-base", base)
    changed = [path for path in names.split("\0") if is_python(path)]
    if not (source := next(filter(is_source, changed), None)):
        raise click.UsageError("the branch changes no Python source; check out one that does")
    original, seconds = (repo / source).read_bytes(), defaultdict(list)
    review = [REVIEW, "--base", base, *(["--policy", policy] if policy else [])]
    with tempfile.TemporaryDirectory() as scratch, instant_model() as env:
        env |= {"DEMUR_CACHE_DIR": f"{scratch}/demur", "RUFF_CACHE_DIR": f"{scratch}/ruff"}
        tools = plain_tools(repo, changed, policy, types, scratch)
        try:
            # The first round only warms the caches.
            for number in range(rounds + 1):
                (repo / source).write_bytes(original + b"# round %d\n" % number)
                for name, command in tools.items():
                    seconds[name].append(measure(command, repo, env).seconds)
                seconds["one after another"].append(sum(seconds[name][-1] for name in tools))
                for name in ("review after an edit", "review of the same tree"):
                    run = require_verdict(measure([*review, "--no-model"], repo, env))
                    seconds[name].append(run.seconds)
                seconds["review --help"].append(measure([REVIEW, "--help"], repo, env).seconds)
            peaks = {
                model: require_verdict(
                    measure([*review, "--no-cache", "--model", model], repo, env)
                )
                for model in MODELS
            }
        finally:
            (repo / source).write_bytes(original)
    medians = {name: statistics.median(times[1:]) for name, times in seconds.items()}
    for name, median in medians.items():
        click.echo(f"{name:<26}{median:7.2f} s {median / medians['one after another']:6.2f}x")
    for model, run in peaks.items():
        click.echo(f"peak with {model:<18}{run.mebibytes:5.0f} MiB")


if __name__ == "__main__":
    main()
