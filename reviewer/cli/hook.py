"""`review hook`."""

import json
import sys
from typing import Any

import click

from reviewer.cli import options
from reviewer.hooks import AGENT_NAMES


class _HookCommand(click.Command):
    def make_context(self, *arguments: Any, **keywords: Any) -> click.Context:
        try:
            return super().make_context(*arguments, **keywords)
        except click.UsageError as error:
            # Agents read exit code 2 as "block", so a typo would reject every prompt and stop.
            error.show()
            raise click.exceptions.Exit(3) from None


@click.command("hook", cls=_HookCommand)
@click.argument("agent_name", metavar="AGENT", type=click.Choice(AGENT_NAMES))
@options.python
@options.policy
@options.model
@click.option("--no-model", is_flag=True, help="The facts alone, even if the policy names models.")
def hook(agent_name: str, **settings: Any) -> None:
    """Answer a coding agent's hook event: review its turn before it may stop.

    AGENT is claude-code, codex, gemini or cursor. The event is read from stdin, and the answer
    is JSON on stdout. `review init --agent AGENT` installs the hooks.

    Exit codes: 0 whatever the verdict, 3 bad usage.
    """
    from reviewer.hooks.agents import AGENTS
    from reviewer.hooks.respond import respond
    from reviewer.hooks.reviews import Options

    if problem := _bad_usage(agent_name, settings):
        click.echo(f"error: {problem}", err=True)
        raise click.exceptions.Exit(3)
    agent = AGENTS[agent_name]
    kind, answer = respond(agent, sys.stdin.buffer.read(), Options(**settings))
    if answer.to_person:
        click.echo(answer.to_person, err=True)
    if reply := agent.reply(kind, answer):
        click.echo(json.dumps(reply))


def _bad_usage(agent_name: str, settings: dict[str, Any]) -> str:
    if settings["models"] and settings["no_model"]:
        return "--model was given, but --no-model asks for none\n  try: drop one"
    if sys.stdin.isatty():
        return (
            f"an agent runs this, with an event on stdin\n  try: review init --agent {agent_name}"
        )
    return ""
