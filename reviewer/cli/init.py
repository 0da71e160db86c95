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
    from reviewer.github.project import Project

    project = Project.around(repo)
    planned = scaffold.plan_files(project, action, install)
    if project.has_policy_table:
        click.echo("kept  [tool.review] in pyproject.toml (it is the policy)")
    for path, text in planned.items():
        written = scaffold.create(project.root, path, text)
        click.echo(f"wrote {path}" if written else f"kept  {path} (it exists)")
    click.echo(f"\n{scaffold.instructions(action)}", nl=False)
