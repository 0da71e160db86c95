"""What the hooks remember about a turn: everything from a person's prompt to the agent's stop."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from reviewer.findings import Frozen
from reviewer.hooks.baseline import Baseline, remove_old_files
from reviewer.hooks.tasks import Task
from reviewer.util.cache import cache_folder, pin
from reviewer.util.files import write_whole
from reviewer.util.text import digest


class Turn(Frozen):
    session: str
    checkout: Path
    baseline: Baseline
    task: Task | None = None
    """None in a turn that release 0.1.0 saved."""
    start: str = ""
    """A commit with the tree at the prompt. The baseline may be older."""
    worktrees: tuple[Path, ...] | None = None
    """The repository's worktrees at the prompt."""
    branches: tuple[str, ...] = ()
    """The other branches on which the agent has left something open."""
    saw_prompt: bool = True
    """False if the prompt hook did not run, so that the baseline is only the last commit."""
    rounds: int = 0
    """How many times the agent has been sent back."""
    told_before: frozenset[str] = frozenset()
    """What the agent was sent back for in earlier turns."""
    last_message: str = ""
    plan_sent_back: bool = False
    finished: bool = False

    @property
    def work(self) -> Task:
        return self.task or Task(base=self.baseline.commit, end=self.baseline.commit)

    def save(self) -> None:
        write_whole(_file(self.session, self.checkout), self.model_dump_json().encode())

    def keep_in_cache(self, files: Iterable[Path]) -> None:
        """An open task needs its saved trees, however full the cache is."""
        pin(_file(self.session, self.checkout).name, files)


def load_turn(session: str, checkout: Path) -> Turn | None:
    return _read(_file(session, checkout))


def turns_of(session: str) -> list[Turn]:
    """The session's latest turn in each checkout."""
    turns = map(_read, sorted(_folder().glob(f"{digest(session)}-*")))
    return [turn for turn in turns if turn and (turn.checkout / ".git").exists()]


def has_turn(checkout: Path) -> bool:
    """Whether any session has worked in a checkout."""
    return any(_folder().glob(f"*-{digest(checkout)}"))


def remove_old_turns() -> None:
    remove_old_files(_folder(), "*")
    remove_old_files(cache_folder("objects"), "*/??/*")


def _folder() -> Path:
    return cache_folder("turns")


def _file(session: str, checkout: Path) -> Path:
    return _folder() / f"{digest(session)}-{digest(checkout)}"


def _read(file: Path) -> Turn | None:
    with suppress(OSError, ValueError):
        return Turn.model_validate_json(file.read_bytes())
    return None
