"""Which tests failed in a project's last review. It only decides what runs first."""

from collections.abc import Sequence

from reviewer.findings import Frozen
from reviewer.project import Project
from reviewer.runners import TestId, TestResult

_MOST_TESTS = 20


class History(Frozen):
    new: tuple[TestId, ...] = ()
    old: tuple[TestId, ...] = ()


def _key(project: Project) -> list[object]:
    return ["failing tests", project.trees.checkout, project.path]


def load_history(project: Project) -> History:
    return project.host.cache.get(_key(project), History) or History()


def save_history(project: Project, new: Sequence[TestResult], old: Sequence[TestId]) -> None:
    functions = tuple(result.id.function for result in new[:_MOST_TESTS])
    project.host.cache.put(_key(project), History(new=functions, old=tuple(old)))
