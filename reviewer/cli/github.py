"""`review github`: fetch a pull request, publish its review, and check for a sign-off."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from reviewer.cli import options
from reviewer.errors import UsageError

if TYPE_CHECKING:
    from reviewer.github.api import Repository

_repository = click.option(
    "--repository",
    "name",
    envvar="GITHUB_REPOSITORY",
    default="",
    metavar="OWNER/NAME",
    help="[default: $GITHUB_REPOSITORY]",
)
_pull = click.option(
    "--pr",
    "number",
    type=click.IntRange(min=1),
    metavar="NUMBER",
    help="The pull request.  [default: from the workflow's event]",
)
_bot = click.option(
    "--bot-login",
    "bot",
    envvar="DEMUR_BOT_LOGIN",
    default="github-actions[bot]",
    show_default=True,
    metavar="LOGIN",
    help="The account that the token posts as.",
)


@click.group()
def github() -> None:
    """Post a review on a pull request, and check for a person's sign-off.

    The token comes from GITHUB_TOKEN, and the API's address from GITHUB_API_URL.
    """


@github.command()
@options.repo
@_repository
@click.option(
    "--description",
    type=click.File("w", encoding="utf-8", errors="replace"),
    help="Save the pull request's title and text here.",
)
def fetch(repo: Path, name: str, description: TextIO | None) -> None:
    """Fetch the commits of the workflow's event, and check nothing out.

    Prints base, head and proofs, which are also the step's outputs.
    """
    from reviewer.github import fetch as fetching
    from reviewer.github import runner
    from reviewer.github.event import Event

    event = Event.current()
    head = event.head
    try:
        with _connect(name) as repository:
            target = fetching.find_target(repository, event)
        if not target:
            _warn("Nothing was reviewed: the pull request is closed or has a newer head.")
            return
        fetching.fetch(repo, target, _token())
    except Exception:
        # With a head and no report, the step that publishes says that the review is incomplete.
        runner.write_outputs(head=head)
        raise
    if description:
        description.write(target.description)
    outputs = {"base": target.base, "head": target.head, "proofs": str(target.proofs).lower()}
    runner.write_outputs(**outputs)
    for key, value in outputs.items():
        click.echo(f"{key}={value}")


@github.command()
@click.argument("file", metavar="REPORT", type=click.Path(dir_okay=False, path_type=Path))
@_repository
@_pull
@_bot
@click.option(
    "--head",
    metavar="SHA",
    help="The commit that was to be reviewed. If REPORT is not of it, post `incomplete`.",
)
@click.option("--no-comments", is_flag=True, help="Only the job summary and the annotations.")
@click.option("--sarif", type=click.File("w", encoding="utf-8"), help="Also save it as SARIF here.")
def publish(
    file: Path,
    name: str,
    number: int | None,
    bot: str,
    head: str | None,
    no_comments: bool,
    sarif: TextIO | None,
) -> None:
    """Post a JSON report: summary, inline comments, job summary and annotations."""
    from reviewer.github import publish as publishing
    from reviewer.github import runner
    from reviewer.github.event import Event
    from reviewer.report import render

    report = publishing.read_report(file, head)
    # These need no token, so they come before anything that can fail for the lack of one.
    runner.write_job_summary(report)
    runner.write_outputs(verdict=report.verdict)
    for line in runner.annotations(report):
        click.echo(line)
    if sarif:
        sarif.write(render(report, "sarif"))
    event = Event("", {"pull_request": {"number": number}}) if number else Event.current()
    if no_comments or event.name == "merge_group":
        return
    if report.only:
        _warn("Nothing was posted: this is one part of a review. Combine the parts with --facts.")
        return
    commits = [report.head, *([report.base] if report.base or not head else [])]
    if not all(re.fullmatch("[0-9a-f]{40,64}", commit or "") for commit in commits):
        fix = "review with --head, and give the full id of the pull request's head"
        raise UsageError(f"{file} is not the review of a commit", fix)
    with _connect(name, bot) as repository:
        pull = event.pull_at(repository, report.head or "")
        stale = f"Nothing was posted: {report.head} is not the head of an open pull request."
        for warning in publishing.publish(repository, pull, report) if pull else [stale]:
            _warn(warning)


@github.command()
@_repository
@_pull
@_bot
def gate(name: str, number: int | None, bot: str) -> None:
    """Set the commit status. Exits 0 only if a person has signed off on this head."""
    from reviewer.github.event import Event
    from reviewer.github.gate import run_gate

    event = Event.current()
    with _connect(name, bot) as repository:
        decisions = run_gate(repository, event, number)
    for decision in decisions:
        click.echo(f"{'open' if decision.is_open else 'closed'}: {decision.reason}")
    if not decisions:
        click.echo("closed: no open pull request has this head")
    if not (decisions and all(decision.is_open for decision in decisions)):
        raise click.exceptions.Exit(1)


@contextmanager
def _connect(name: str, bot: str = "") -> Iterator[Repository]:
    from reviewer.github.api import Repository
    from reviewer.github.client import Client

    address = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
    with closing(Client(address, name, _token())) as client:
        yield Repository(client, bot)


def _token() -> str:
    return os.environ.get("GITHUB_TOKEN", "").strip()


def _warn(message: str) -> None:
    from reviewer.github.runner import command

    click.echo(command("warning", message, title="Demur"))
