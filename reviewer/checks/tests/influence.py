"""Whether something that was withheld from a passing run could have made it fail.

Most such things are optional, and a review that stopped for each would stop too often. These are
the cases in which one plainly bears on the change.
"""

import re

from reviewer.project import Project
from reviewer.testing import TestRun
from reviewer.testing.results import Access

_CHOOSES_TESTS = re.compile(r"collect_ignore|pytest_(ignore_collect|collection_modify|generate)")
_ASSIGNED = re.compile(r"\s*(?:\w+\.)*(\w+)\s*(?::[^=]*)?=")


def influence(project: Project, run: TestRun, *, whole: bool) -> str | None:
    """How it could, worded to go before what was withheld. `whole` is false for a shard."""
    accesses = project.tests.withheld.unmet(run)
    if any(_may_choose_tests(project, access) for access in accesses):
        return "some tests may have been left out for lack of"
    if path := _user_of(project, accesses):
        return f"the changed code in {path} uses"
    if accesses and whole and (path := _first_unreached(project, run)):
        return f"no test ran some changed lines of {path}, and the code asked for"
    return None


def _may_choose_tests(project: Project, access: Access) -> bool:
    if access.test and access.what != "listing":
        return False
    if not project.roles.is_test_code(access.file):
        return False
    text = project.change.head.text(access.file) or ""
    return access.what == "listing" or bool(_CHOOSES_TESTS.search(text))


def _user_of(project: Project, accesses: list[Access]) -> str | None:
    """A source file whose changed functions ask for it, or name what holds the answer."""
    change = project.change
    names = {name for access in accesses for name in _holders(project, access)}
    for file in project.sources if names else ():
        lines = change.head.lines(file.path)
        outline, touched = project.outline(change.head, file.path), set(file.added)
        for hunk in file.hunks:
            functions = outline.functions_around(hunk.new.start)
            touched.update(functions[0].lines if functions else ())
        before = change.base.lines(file.old_path or "")
        text = [line for number, line in enumerate(lines, 1) if number in touched]
        text += [line for number, line in enumerate(before, 1) if number in file.removed]
        if not names.isdisjoint(re.findall(r"\w+", "\n".join(text))):
            return file.path
    return None


def _holders(project: Project, access: Access) -> set[str]:
    """The variable that the asking line assigns, or else the function that it is in."""
    lines = project.change.head.lines(access.file)
    scopes = project.outline(project.change.head, access.file).functions_around(access.line)
    if scopes and not scopes[-1].name.startswith("__"):
        return {scopes[-1].name}
    assigned = _ASSIGNED.match("".join(lines[access.line - 1 : access.line]))
    return {assigned[1]} if assigned else set()


def _first_unreached(project: Project, run: TestRun) -> str | None:
    reached = {probe for probe, _ in run.reached or ()}
    statements = enumerate(project.tests.probes)
    return next((statement.path for n, statement in statements if n not in reached), None)
