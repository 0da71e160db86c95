"""The project's type checkers or, if none can run, Demur's own mypy for code that would crash."""

from reviewer.change.kinds import is_python
from reviewer.checks.static.compare import Comparison, run_tool, tools_in_use
from reviewer.checks.static.crashes import type_crashes
from reviewer.checks.static.results import check_result
from reviewer.checks.static.tools import MYPY
from reviewer.findings import StepResult
from reviewer.project import Project
from reviewer.util.parallel import each


def check_types(project: Project) -> StepResult:
    change = project.change
    if not any(map(is_python, (*change.by_old_path, *change.by_new_path))):
        return StepResult.of("types", "skipped", "no Python file changed")
    tools = tools_in_use(project, "types")
    own = each(lambda tool: run_tool(project, tool, tools[tool]), tools)
    if any(result.installed for result in own):
        return check_result(project, "types", own, Comparison())
    with_notes = not tools and project.python.has("mypy")
    settings = next((invocation.settings for invocation in tools.get(MYPY, ())), None)
    crashes = type_crashes(project, settings, with_notes=with_notes)
    return check_result(project, "types", own, crashes)
