"""An agent's task: what stays open from round to round, and from turn to turn."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from reviewer.change import Snapshot, Store
from reviewer.change.settings import section
from reviewer.errors import DemurError
from reviewer.findings import Finding, Frozen, Report
from reviewer.hooks.baseline import (
    differing,
    head_of,
    save_tree,
    tree_of,
    with_changes,
    with_entries,
)
from reviewer.state import grants, last_review
from reviewer.util.cache import cache_folder, state_folder
from reviewer.util.files import write_whole
from reviewer.util.text import digest


class Task(Frozen):
    base: str
    """A commit with the last tree on which nothing was open, and with a person's policy."""
    end: str
    """A commit with the tree that the agent last left, or that a person gave it since."""
    head: str = ""
    """HEAD at that time."""
    session: str = ""
    is_open: bool = False
    """The work since `base` is blocked, or has had no whole review."""
    verdict: str = ""
    """What the person was told about `end`. Empty if that tree was not reviewed."""
    decisions: str = ""
    """The person's waivers, grants and disputes at the time of the verdict."""
    red: dict[str, str] = Field(default_factory=dict)
    """The tests that were seen failing since `base`, each with a commit of the tree then."""
    red_on_base: frozenset[str] | None = None
    still_red: tuple[Finding, ...] = ()
    set_aside: frozenset[str] = frozenset()
    """Failing tests that a person has waived."""
    told: frozenset[str] = frozenset()
    """The findings and tests that the agent has been sent back for."""
    proved: tuple[Finding, ...] = ()

    @property
    def commits(self) -> set[str]:
        return {self.base, self.end, *self.red.values()}

    def exists_in(self, store: Store) -> bool:
        """Saved trees leave the cache with age."""
        with suppress(DemurError):
            store.run("rev-list", "--objects", "--no-walk", "--quiet", *self.commits)
            return True
        return False

    def resumed(self, store: Store, start: str, session: str, policy_file: str | None) -> "Task":
        """At a prompt. What a person has edited since the agent stopped joins the base."""
        by_person = differing(store, self.end, start)
        base = with_changes(store, self.base, self.end, start)
        now, head = Snapshot.of(store, start), head_of(store)
        for path in _edited_policies(store, base, start, policy_file):
            # Commits made during a turn are the agent's. A later session starts with them.
            committed = [c and Snapshot.of(store, c).entries.get(path) for c in (self.head, head)]
            is_committed = committed[1] == now.entries.get(path)
            by_agent = committed[0] == committed[1] and session == self.session
            if path in by_person or (is_committed and not by_agent):
                base = with_entries(store, base, {path: now.entries.get(path)})
        is_same = base == tree_of(store, self.base)
        return self.replace(
            base=save_tree(store, base),
            end=start,
            verdict=self.verdict if self.is_open and is_same and not by_person else "",
            red={test: at for test, at in self.red.items() if _file(test) not in by_person},
            red_on_base=self.red_on_base if is_same else None,
            still_red=[finding for finding in self.still_red if finding.path not in by_person],
        )

    def after(self, store: Store, report: Report, end: str, policy_file: str | None) -> "Task":
        """Once `report` has compared `end` with `base`."""
        failing = [f for f in report.findings if f.source == "tests" and f.tests]
        red = {test for finding in failing for test in finding.tests}
        red |= {test for check in report.checks for test in check.old_tests}
        waived = {test for finding in failing if finding.waiver for test in finding.tests}
        task = self.replace(end=end, set_aside=self.set_aside | waived)
        if is_whole := not any(check.cut_short for check in report.checks):
            task = task.replace(
                still_red=[f for f in failing if f.rule == "still-red" and not f.waiver],
                proved=_blocking_proofs(store.root, report),
            )
        if report.verdict != "needs-human" or not is_whole:
            return task.replace(is_open=True, red={**dict.fromkeys(red, end), **self.red})
        # The policy stays as a person left it, so the agent's edit cannot judge its next turn.
        before = Snapshot.of(store, self.base).entries
        held = {p: before.get(p) for p in _edited_policies(store, self.base, end, policy_file)}
        return task.replace(
            base=save_tree(store, with_entries(store, end, held)),
            is_open=False,
            red={},
            red_on_base=red if self._saw_every_suite(report) else None,
            set_aside=task.set_aside & red,
            told=self.told & red,
        )

    @staticmethod
    def _saw_every_suite(report: Report) -> bool:
        """In a repository of several projects, only the affected ones were run."""
        return [check.project for check in report.checks if check.name == "tests"] == [""]


def decisions(checkout: Path) -> str:
    """Changes when a person waives, grants or disputes something, or `review doctor` installs."""
    files = [
        *state_folder("waivers").glob(f"{digest(checkout)}/*"),
        *state_folder("tools").iterdir(),
        grants.file_for(checkout),
    ]
    last = last_review.load(checkout)
    stamps = sorted((file.name, file.stat().st_mtime_ns) for file in files if file.exists())
    return digest(stamps, len(last.report.disputes) if last else 0)


def _blocking_proofs(checkout: Path, report: Report) -> list[Finding]:
    last = last_review.load(checkout)
    proved = (f for f in report.findings if f.blocking and f.evidence == "reproduced" and f.proof)
    return [last.as_run(finding) if last else finding for finding in proved]


def undisputed(checkout: Path, findings: Iterable[Finding]) -> list[Finding]:
    last = last_review.load(checkout)
    settled = {d.finding for d in (last.report.disputes if last else ()) if d.outcome != "stands"}
    return [finding for finding in findings if finding.id not in settled]


def _file(test: str) -> str:
    return test.partition("::")[0]


def _edited_policies(store: Store, old: str, new: str, policy_file: str | None) -> set[str]:
    edited = differing(store, old, new)
    if not edited:
        return set()
    before, after = Snapshot.of(store, old), Snapshot.of(store, new)
    named = {".review.toml", before.resolve(".review.toml"), policy_file}
    tables = [section(side, "pyproject.toml", "review") for side in (before, after)]
    return edited & (named | ({"pyproject.toml"} if tables[0] != tables[1] else set()))


def save_task(checkout: Path, branch: str, task: Task) -> None:
    write_whole(_path(checkout, branch), task.model_dump_json().encode())


def load_task(checkout: Path, branch: str) -> Task | None:
    """The task that was last worked on in a branch, in any session."""
    with suppress(OSError, ValueError):
        return Task.model_validate_json(_path(checkout, branch).read_bytes())
    return None


def _path(checkout: Path, branch: str) -> Path:
    return cache_folder("turns") / f"task-{digest(checkout, branch)}"
