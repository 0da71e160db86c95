"""The project's linters on the changed files, and Demur's own ruff for code that would crash."""

from reviewer.change.kinds import is_python
from reviewer.checks.static.compare import run_tool, tools_in_use
from reviewer.checks.static.crashes import lint_crashes
from reviewer.checks.static.results import check_result
from reviewer.findings import StepResult
from reviewer.project import Project
from reviewer.util.parallel import each


def check_lint(project: Project) -> StepResult:
    if not any(is_python(f.path) and f.path in project.change.head for f in project.files):
        return StepResult.of("lint", "skipped", "no Python file was added or edited")
    tools = tools_in_use(project, "lint")
    own = each(lambda tool: run_tool(project, tool, tools[tool]), tools)
    # A project that installs ruff and never configures it may still want to hear from it.
    with_notes = not tools and project.python.program("ruff") is not None
    return check_result(project, "lint", own, lint_crashes(project, with_notes=with_notes))
