"""`review init`."""

from pathlib import Path

import click

from reviewer.cli import options


@click.command()
@options.repo
@click.option(
    "--action",
    metavar="REF",
    help="Where the workflows find Demur: OWNER/REPOSITORY@COMMIT, or ./FOLDER."
    "  [default: a placeholder to fill in]",
)
@click.option(
    "--install",
    metavar="COMMAND",
    help="The command that installs what the tests need.  [default: pip, on the files found]",
)
def init(repo: Path, action: str | None, install: str | None) -> None:
    """Write a policy and GitHub workflows. Nothing is overwritten."""
    from reviewer.github import scaffold

    root = scaffold.repository_root(repo)
    for path, text in scaffold.plan_files(root, action, install).items():
        written = scaffold.create(root, path, text)
        click.echo(f"wrote {path}" if written else f"kept  {path} (it exists)")
    click.echo(f"\n{scaffold.instructions(action)}", nl=False)
