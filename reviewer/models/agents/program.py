"""Starting an agent program in an empty folder, and reading the events that it prints."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from reviewer.change.settings import parse
from reviewer.errors import StepError
from reviewer.execution.process import Processes
from reviewer.models.protocol import Json
from reviewer.util.credentials import FORGE_CREDENTIALS
from reviewer.util.text import decode, squeeze, trim

# What would tie the program to the checkout, an editor, or the agent that started Demur.
_WITHHELD = re.compile(
    rf"{FORGE_CREDENTIALS.pattern}|GIT_\w+|(OLD)?PWD|CLAUDECODE|CLAUDE_PROJECT_DIR"
    r"|CLAUDE_CODE_(ENTRYPOINT|SSE_PORT|SESSION_ID|PLUGIN_\w+)|CODEX_(THREAD|SESSION)_ID"
)


@dataclass(frozen=True)
class Program:
    executable: str
    folder: Path
    """For our files. The program runs in an empty folder inside it."""
    processes: Processes
    seconds: float

    def file(self, name: str, text: str) -> str:
        (self.folder / name).write_text(text, "utf-8", "replace")
        return str(self.folder / name)

    def run(self, arguments: Sequence[str], stdin: str, env: Mapping[str, str]) -> tuple[str, str]:
        """Its stdout, and how it ended with what it wrote to stderr.

        The user's environment is passed on unread, so the program signs in as it always does.
        """
        empty, stdout = self.folder / "empty", self.folder / "stdout"
        empty.mkdir(exist_ok=True)
        redirect = ["/bin/sh", "-c", 'exec "$@" <"$0"', self.file("stdin", stdin)]
        kept = {name: value for name, value in os.environ.items() if not _WITHHELD.fullmatch(name)}
        result = self.processes.run(
            [*redirect, self.executable, *arguments],
            cwd=empty,
            env={**kept, **env},
            seconds=self.seconds + 1,
            stdout=stdout,
        )
        return decode(stdout.read_bytes()), f"it {result.ending}. {result.output}"

    def failure(self, message: str) -> StepError:
        name = Path(self.executable).name
        fix = f"check that {name} is up to date, is signed in, and offers this model"
        return StepError(f"{name} failed: {squeeze(trim(message, 300))}", fix)


def read_settings(file: Path) -> Json:
    """An agent program's own settings. Without them, the code could go to the wrong service."""
    settings = parse(file.name, decode(file.read_bytes())) if file.is_file() else {}
    if settings is None:
        raise StepError(f"{file} does not parse, so it is not known how to sign in", "correct it")
    return settings


def events_in(output: str) -> list[Json]:
    events = []
    for line in output.split("\n"):
        with suppress(ValueError):
            events.append(json.loads(line))
    return [event for event in events if isinstance(event, dict)]


def not_isolated(agent: str, tool: str) -> StepError:
    cause = f"{agent} kept a tool of its own ({tool}), so its answer was discarded"
    return StepError(cause, "use an API key, or another version of it")
