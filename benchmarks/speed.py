"""Time `review` beside ruff, its security rules, mypy and the suite, run one after another.

Check out a branch that changes source and tests, in a clone that you can spare: a comment is
added to one changed file before each round, and taken out at the end.
"""

import itertools
import shlex
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import click
from measuring import MODELS, REVIEW, instant_model, measure, require_exit, timed

from reviewer.languages.python.environment.prepared import python_of
from reviewer.languages.python.tools.programs import our_ruff
from reviewer.project import Project
from reviewer.session import open_session

IN_A_ROW, AFTER_AN_EDIT = "the tools in a row", "after an edit"
SHARDS = [f"--shard={number}/4" for number in range(1, 5)]
COMPARED_WITH = {AFTER_AN_EDIT: IN_A_ROW, "--fail-fast": "suite"}
COMPARED_WITH |= dict.fromkeys(SHARDS, AFTER_AN_EDIT)


def plain_tools(
    root: Project, changed: list[str], types: str, scratch: str
) -> dict[str, list[str]]:
    """The project's own tools where it has them, as `review` chooses."""
    python, source = python_of(root), [file.path for file in root.changed_source]
    project, ruff = str(python.executable), str(python.program("ruff") or our_ruff())
    mypy = [project if python.has("mypy") else sys.executable, "-m", "mypy"]
    mypy += ["--python-executable", project, "--cache-dir", f"{scratch}/mypy"]
    return {
        "ruff": [ruff, "check", "--no-fix", "--no-fix-only", *changed],
        "security": [ruff, "check", "--isolated", "--select", "S", *source],
        "mypy": [*mypy, *(shlex.split(types) or changed)],
        "suite": [project, *root.tests.runner.rerun_command([])[3:]],
    }


@click.command(help=__doc__)
@click.argument("repo", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--base", required=True)
@click.option("--policy")
@click.option("--mypy", "types", default="", help="mypy's arguments.  [default: changed files]")
@click.option(
    "--also",
    multiple=True,
    metavar="COMMAND",
    help="Another linter or type checker that the project runs, and so `review` does too.",
)
@click.option(
    "--fault",
    nargs=2,
    metavar="OLD NEW",
    help="An edit to the first changed source file that fails a test, for timing --fail-fast.",
)
@click.option("--shards", is_flag=True, help="Time each of four shards, with the integrity check.")
@click.option("--memory", is_flag=True, help="Measure peak memory with each model SDK.")
@click.option("--rounds", default=5, show_default=True)
def main(
    repo: Path,
    base: str,
    policy: str | None,
    types: str,
    also: tuple[str, ...],
    fault: tuple[str, str] | None,
    shards: bool,
    memory: bool,
    rounds: int,
) -> None:
    context = click.get_current_context()
    root = context.with_resource(open_session(repo, base=base, policy=policy)).root
    changed = list(filter(root.is_code, root.change.by_new_path))
    if not (source := next((file.path for file in root.changed_source), None)):
        raise click.UsageError("the branch changes no Python source; check out one that does")
    original, seconds = (repo / source).read_text("utf-8"), defaultdict(list)
    if fault and fault[0] not in original:
        raise click.UsageError(f"{source} does not have the text {fault[0]!r}")
    review = [REVIEW, "--base", base, *(["--policy", policy] if policy else [])]
    edits = itertools.count()

    def edit(text: str) -> None:
        (repo / source).write_text(f"{text}# edit {next(edits)}\n", "utf-8")

    def time_review(name: str, *options: str, expected: int = 0) -> None:
        run = timed([*review, "--no-model", *options], repo, env)
        seconds[name].append(require_exit(run, expected).seconds)

    with tempfile.TemporaryDirectory() as scratch, instant_model() as model_env:
        env = {"DEMUR_CACHE_DIR": f"{scratch}/demur", "RUFF_CACHE_DIR": f"{scratch}/ruff"}
        tools = plain_tools(root, changed, types, scratch)
        tools |= {Path(words[0]).name: words for words in map(shlex.split, also)}
        try:
            for number in range(rounds + 1):
                edit(original)
                for name, command in tools.items():
                    run = timed(command, repo, env)
                    if run.code not in (0, 1):
                        sys.exit(f"`{shlex.join(command)}` exited with {run.code}")
                    seconds[name].append(run.seconds)
                seconds[IN_A_ROW].append(sum(seconds[name][-1] for name in tools))
                time_review(AFTER_AN_EDIT)
                if number == 0:  # it only warms the caches
                    seconds.clear()
                    continue
                time_review("the same tree again")
                if fault:
                    edit(original.replace(*fault, 1))
                    time_review("--fail-fast", "--fail-fast", expected=1)
                for shard in SHARDS if shards else ():
                    edit(original)
                    time_review(shard, "--only=tests", "--only=integrity", shard)
            edit(original)
            for model in MODELS if memory else ():
                command = [*review, "--no-cache", "--model", model]
                run = require_exit(measure(command, repo, env | model_env), 0)
                click.echo(f"peak with {model:<18}{run.mebibytes:5.0f} MiB")
        finally:
            (repo / source).write_text(original, "utf-8")
    for name, times in seconds.items():
        line = f"{name:<22}{statistics.median(times):7.2f} s"
        if other := COMPARED_WITH.get(name):
            ratios = [a / b for a, b in zip(times, seconds[other], strict=True)]
            line += f" {statistics.median(ratios):5.2f}x {other}"
            line += f" ({min(ratios):.2f} to {max(ratios):.2f})"
        click.echo(line)


if __name__ == "__main__":
    main()
