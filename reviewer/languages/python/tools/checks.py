"""The lint and types checks: the project's own tools, and Demur's for code that would crash."""

from reviewer.change.kinds import is_python
from reviewer.checks.tools.compare import Comparison, run_tool, tools_in_use
from reviewer.checks.tools.results import check_result
from reviewer.findings import StepResult
from reviewer.languages.python.environment.prepared import python_of
from reviewer.languages.python.tools.crashes import lint_crashes, type_crashes
from reviewer.project import Project
from reviewer.util.parallel import each


def check_lint(project: Project) -> StepResult:
    if not any(is_python(f.path) and f.path in project.change.head for f in project.files):
        return StepResult.of("lint", "skipped", "no Python file was added or edited")
    tools = tools_in_use(project, "lint")
    own = each(lambda tool: run_tool(project, tool, tools[tool]), tools)
    # A project that installs ruff and never configures it may still want to hear from it.
    with_notes = not tools and python_of(project).program("ruff") is not None
    return check_result(project, "lint", own, lint_crashes(project, with_notes=with_notes))


def check_types(project: Project) -> StepResult:
    change = project.change
    if not any(map(is_python, (*change.by_old_path, *change.by_new_path))):
        return StepResult.of("types", "skipped", "no Python file changed")
    tools = tools_in_use(project, "types")
    own = each(lambda tool: run_tool(project, tool, tools[tool]), tools)
    with_notes = python_of(project).has("mypy")
    crashes = Comparison() if tools else type_crashes(project, with_notes=with_notes)
    return check_result(project, "types", own, crashes)
