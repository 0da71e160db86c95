"""Progress to stderr, results to stdout."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, NoReturn

import click

if TYPE_CHECKING:
    from reviewer.findings import Report
    from reviewer.progress import Progress


@contextmanager
def progress() -> Iterator[Progress]:
    """A spinner for each running step on a terminal, and a line as each starts elsewhere."""
    from reviewer.text import printable, squeeze

    if not sys.stderr.isatty():
        lock = Lock()

        @contextmanager
        def line(label: str) -> Iterator[None]:
            with lock:
                click.echo(f"review: {squeeze(printable(label))} ...", err=True)
            yield

        yield line
        return

    from rich import progress as bars
    from rich.console import Console

    label_column = bars.TextColumn("{task.description}", markup=False)
    columns = bars.SpinnerColumn(), label_column, bars.TimeElapsedColumn()
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as display:

        @contextmanager
        def spinner(label: str) -> Iterator[None]:
            task = display.add_task(squeeze(printable(label)))
            try:
                yield
            finally:
                display.remove_task(task)

        yield spinner


def write(text: str, output: Path | None) -> None:
    if output:
        output.write_text(text, encoding="utf-8")
    else:
        click.echo(text, nl=False)


def show(report: Report, form: str, output: Path | None) -> None:
    from reviewer.report import render

    write(render(report, form, terminal=output is None and sys.stdout.isatty()), output)
    if output:
        click.echo(f"review: {report.verdict}; the report is in {output}", err=True)


def finish(report: Report, form: str, output: Path | None) -> NoReturn:
    """Print the report and exit with its verdict's code."""
    show(report, form, output)
    raise click.exceptions.Exit(report.exit_code)
