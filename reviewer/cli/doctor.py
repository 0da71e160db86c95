"""`review doctor`."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reviewer.cli import console, options

if TYPE_CHECKING:
    from reviewer.testing.withheld import Withheld


@click.command("doctor")
@options.repo
@options.base
@options.policy
@options.python
@options.model
@click.option("--allow", is_flag=True, help="Grant what the suite asks for, without a prompt.")
@click.option(
    "--grant",
    multiple=True,
    metavar="NAME|PATH",
    help="Grant this variable or path, even if the base's suite does not ask for it.",
)
@options.output("text", "json")
def doctor(
    allow: bool,
    grant: tuple[str, ...],
    models: tuple[str, ...],
    form: str,
    output: Path | None,
    **where: Any,
) -> None:
    """Run the base's tests as a review would, and say what they lack.

    With --model, also ask that model one short question, to see whether it answers, calls a tool
    and reads the whole prompt.

    Exits with 0 when a review can be complete, and else with 3.
    """
    from reviewer.doctor import diagnose
    from reviewer.report.diagnosis import render_diagnosis
    from reviewer.util.text import printable

    def consent(asked: Sequence[Withheld]) -> Sequence[Withheld]:
        if allow or not sys.stdin.isatty():
            return asked if allow else []
        click.echo("Every change that you review here can read what you grant.", err=True)
        question = "The tests ask for {}. Grant it?"
        return [item for item in asked if click.confirm(printable(question.format(item)), err=True)]

    @contextmanager
    def progress(label: str) -> Iterator[object]:
        # The display ends with each step, so that it cannot draw over a question.
        with console.progress() as display, display(label) as step:
            yield step

    diagnosis = diagnose(consent, grant, progress, models, **where)
    console.write(render_diagnosis(diagnosis, form), output)
    raise click.exceptions.Exit(0 if diagnosis.ready else 3)
