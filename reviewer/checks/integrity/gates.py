"""A gate, such as a least coverage, that the change passes only by lowering the gate."""

from collections.abc import Iterator

from reviewer.change.settings import section
from reviewer.checks.integrity.rules import finding
from reviewer.findings import Finding
from reviewer.project import Project
from reviewer.testing import TestRun


def edited_gates(project: Project) -> set[str]:
    """The files in which a change to the code also edits the settings of a test run."""
    base, head, edited = project.change.base, project.change.head, project.roles.edited
    return {
        path
        for path in (edited if any(map(project.is_code, edited)) else ())
        for tool in project.rules.gate_tools
        if section(base, path, tool) != section(head, path, tool)
    }


def lowered_gates(project: Project, suite: TestRun) -> Iterator[Finding]:
    """The head's code and tests are run with the base's settings."""
    change, edited = project.change, edited_gates(project)
    base, head = change.base, change.head
    if not edited or suite.exit != "passed":
        return
    run = project.tests.run(head.with_paths_from(base, edited))
    if run.exit != "failed" or run.failed or project.tests.base_suite().exit != "passed":
        return
    path = min(edited, key=lambda path: path not in head)
    file = change.by_new_path.get(path)
    yield finding(
        "gate-lowered",
        f"with the base's settings no test fails, but {run.runner} {run.process.ending}; the change"
        " passes only through this edit",
        head if file else base,
        path,
        min(file.added, default=None) if file else None,
        removed=not file,
        details={"output": "\n".join(run.process.output.strip().splitlines()[-4:])},
    )
