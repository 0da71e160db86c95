"""Time `review`, with a model that answers at once, on generated repositories.

The first review starts with empty caches. The second follows another edit to the same files.
The edit also changes what an old test expects, so the integrity check searches for the cause.
"""

import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import click
import git
from measuring import MODELS, REVIEW, Measured, instant_model, measure, require_verdict, timed

_PER_PACKAGE = 100
_AUTHOR = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")


def write_modules(folder: Path, count: int, step: int) -> None:
    for number in range(count):
        package = folder / f"package{number // _PER_PACKAGE}"
        package.mkdir(exist_ok=True)
        (package / "__init__.py").touch()
        functions = (
            f"def f{n}(value: int) -> int:\n    return value * {number} + {n or step}\n"
            for n in range(10)
        )
        (package / f"module{number}.py").write_text("\n\n".join(functions))
    imports = "".join(f"from package0.module{n} import f0 as f{n}\n" for n in range(3))
    test = f"\n\ndef test_step():\n    assert f0(0) == f1(0) == f2(0) == {step}\n"
    (folder / "test_modules.py").write_text(imports + test)


def add_functions(folder: Path, count: int, step: int) -> None:
    """A new function in each module, and a new test. The old test stays as it is."""
    write_modules(folder, count, 0)
    for number in range(count):
        with (folder / f"package{number // _PER_PACKAGE}/module{number}.py").open("a") as module:
            module.write(f"\n\ndef added() -> int:\n    return {step}\n")
    with (folder / "test_modules.py").open("a") as tests:
        tests.write("\n\ndef test_added():\n    from package0.module0 import added\n\n")
        tests.write(f"    assert added() == {step}\n")


def build(folder: Path, files: int) -> None:
    command = git.Repo.init(folder, initial_branch="main").git
    write_modules(folder, files, 0)
    command.add("--all")
    command.execute(["git", *_AUTHOR, "-c", "gc.auto=0", "commit", "-qm", "Start"])


def two_reviews(
    files: int, edit: Callable[[Path, int, int], None], changed: int, model: list[str]
) -> tuple[Measured, Measured]:
    with tempfile.TemporaryDirectory() as scratch, instant_model() as env:
        build(repo := Path(scratch, "repo"), files)
        edit(repo, changed, 1)
        command = [REVIEW, "--python", sys.executable, *model]
        env = env | {"DEMUR_CACHE_DIR": f"{scratch}/cache"}
        first = require_verdict(measure(command, repo, env))
        edit(repo, changed, 2)
        return first, require_verdict(timed(command, repo, env))


@click.command(help=__doc__)
@click.argument("sizes", nargs=-1, metavar="[CHANGED/ALL]...")
@click.option("--no-model", is_flag=True, help="Time the checks alone.")
@click.option("--only-add", is_flag=True, help="Add functions and a test instead.")
@click.option("--rounds", default=1, show_default=True, help="Print the medians of this many.")
def main(sizes: tuple[str, ...], no_model: bool, only_add: bool, rounds: int) -> None:
    edit = add_functions if only_add else write_modules
    model = ["--no-model"] if no_model else ["--model", MODELS[0]]
    click.echo("changed of    files    first   MiB   second")
    for size in sizes or ("30/30", "300/300", "3000/3000", "3/20000"):
        changed, files = map(int, size.split("/"))
        pairs = [two_reviews(files, edit, changed, model) for _ in range(rounds)]
        first = statistics.median(run.seconds for run, _ in pairs)
        memory = statistics.median(run.mebibytes for run, _ in pairs)
        second = [run.seconds for _, run in pairs]
        figures = f"{first:7.1f}s {memory:5.0f} {statistics.median(second):7.1f}s"
        click.echo(f"{changed:7,} of {files:8,} {figures} ({min(second):.1f} to {max(second):.1f})")


if __name__ == "__main__":
    main()
