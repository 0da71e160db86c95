"""Progress to stderr, results to stdout."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, NoReturn

import click

if TYPE_CHECKING:
    from rich import progress as bars

    from reviewer.findings import Report
    from reviewer.util.progress import Counts, Progress

_SECONDS_BETWEEN_LINES = 5
_STREAM_FOLDERS = (Path("/dev"), Path("/dev/fd"))


@contextmanager
def progress() -> Iterator[Progress]:
    """A spinner for each running step on a terminal, and a line as each starts elsewhere."""
    from reviewer.util.parallel import Once
    from reviewer.util.text import printable, squeeze

    if not sys.stderr.isatty():
        lock = Lock()

        @contextmanager
        def line(label: str) -> Iterator[Counts]:
            shown = time.monotonic()

            def say(text: str) -> None:
                with lock:
                    click.echo(f"review: {squeeze(printable(label))} {text}", err=True)

            def counts(done: int, total: int) -> None:
                nonlocal shown
                if total and time.monotonic() - shown > _SECONDS_BETWEEN_LINES:
                    shown = time.monotonic()
                    say(f"{done:,}/{total:,}")

            say("...")
            yield counts

        yield line
        return

    def open_display() -> bars.Progress:
        # Slow to import, and a cached review has no step to show.
        from rich import progress as bars
        from rich.console import Console

        label_column = bars.TextColumn("{task.description}", markup=False)
        columns = bars.SpinnerColumn(), label_column, bars.TimeElapsedColumn()
        return stack.enter_context(
            bars.Progress(*columns, console=Console(stderr=True), transient=True)
        )

    @contextmanager
    def spinner(label: str) -> Iterator[Counts]:
        display = displays.get(None, open_display)
        task = display.add_task(label := squeeze(printable(label)))

        def counts(done: int, total: int) -> None:
            if total:
                display.update(task, description=f"{label} {done:,}/{total:,}")

        try:
            yield counts
        finally:
            display.remove_task(task)

    displays: Once[bars.Progress] = Once()
    with ExitStack() as stack:
        yield spinner


def write(text: str, output: Path | None) -> None:
    from reviewer.util.files import write_whole

    if not output:
        click.echo(text, nl=False)
    elif output.is_fifo() or output.is_char_device() or output.parent in _STREAM_FOLDERS:
        output.write_text(text, encoding="utf-8")
    else:
        write_whole(output, text.encode(errors="replace"))


def show(report: Report, form: str, output: Path | None, *, show_notes: bool = False) -> None:
    from reviewer.report import render

    terminal = output is None and sys.stdout.isatty()
    write(render(report, form, terminal=terminal, show_notes=show_notes), output)
    if output:
        click.echo(f"review: {report.verdict}; the report is in {output}", err=True)


def finish(report: Report, form: str, output: Path | None, *, show_notes: bool = False) -> NoReturn:
    """Print the report and exit with its verdict's code."""
    show(report, form, output, show_notes=show_notes)
    raise click.exceptions.Exit(report.exit_code)
