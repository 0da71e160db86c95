"""How a project's last suite went. `--fail-fast` uses this to choose what to try first."""

from reviewer.checks.tests.failures import Failures
from reviewer.findings import Frozen
from reviewer.project import Project
from reviewer.testing import TestId, TestRun

_MOST_TESTS = 20


class History(Frozen):
    new: tuple[TestId, ...] = ()
    old: tuple[TestId, ...] = ()
    seconds: float | None = None
    start_up: float = 0


def _key(project: Project) -> list[object]:
    return ["failing tests", project.trees.checkout, project.path]


def load_history(project: Project) -> History:
    return project.host.cache.get(_key(project), History) or History()


def save_history(project: Project, failures: Failures, suite: TestRun | None = None) -> None:
    """Without a whole run of the suite, what is known of its time and old failures stays."""
    new = [result.id.function for result in failures.new[:_MOST_TESTS]]
    history = load_history(project).replace(new=new)
    if suite:
        old = [result.id for result in failures.old]
        history = history.replace(old=old, seconds=suite.seconds, start_up=suite.start_up)
    project.host.cache.put(_key(project), history)
