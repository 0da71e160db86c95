"""The commands that install a project's tests in CI, and the Python to run them with."""

import re
import shlex
from dataclasses import dataclass
from functools import cached_property

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from reviewer.change import Snapshot
from reviewer.change.settings import load, pyproject, table
from reviewer.languages.python.projects.folders import find_projects
from reviewer.languages.python.projects.package_tool import (
    PackageTool,
    package_tool,
    workspace_root,
)
from reviewer.project.language import Installation
from reviewer.util.paths import join

# Pinned, because the job that holds the model's key installs them too.
_TOOL_VERSIONS = {
    "uv": "0.13.15",
    "poetry": "2.5.3",
    "pdm": "2.29.4",
    "pipenv": "2026.14.2",
    "hatch": "1.18.2",
}
_TOOLS_MINOR = 11
"""The pinned package tools all run on Python 3.11 and later."""
_USUAL_MINOR = 12
_FOR_TESTS = ("test", "tests", "testing", "dev")
_LIST_NAMES = ("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt")
_LISTS = (
    "requirements.txt",
    *(form.format(name) for name in _FOR_TESTS for form in (*_LIST_NAMES, "requirements/{}.txt")),
)


def installation(files: Snapshot) -> Installation:
    plan = _Plan(files)
    return Installation(plan.install_command, plan.python, plan.pythons[:-1])


@dataclass(frozen=True)
class _Plan:
    files: Snapshot

    @property
    def python(self) -> str:
        """The version that a project pins, else the allowed one that is nearest the usual."""
        folders = [*self._environments, "."]
        for folder in folders:
            text = self.files.text(join(folder, ".python-version")) or ""
            if pinned := re.search(r"^3\.\d+", text, re.MULTILINE):
                return pinned[0]
            required = table(load(self.files, join(folder, "Pipfile")), "requires")
            if pinned := re.match(r"3\.\d+", str(required.get("python_version"))):
                return pinned[0]
        ranges = [self._allowed_pythons(folder) for folder in folders]
        # 3.N.99 stands for the newest patch release, which is what setup-python installs.
        minors = [n for n in range(8, 30) if all(f"3.{n}.99" in r or f"3.{n}" in r for r in ranges)]
        return f"3.{min(minors, key=lambda n: abs(n - _USUAL_MINOR), default=_USUAL_MINOR)}"

    @property
    def pythons(self) -> list[str]:
        """The versions that the job needs: one for the package tools, and last the project's."""
        is_old = int(self.python.removeprefix("3.")) < _TOOLS_MINOR
        return [*([f"3.{_USUAL_MINOR}"] if is_old and self._pinned_tools else []), self.python]

    @property
    def install_command(self) -> str:
        """Each project gets a `.venv`, except a lone pip project, which uses the job's Python."""
        tools, names = self._tools, self._pinned_tools
        python = f"python{self.pythons[0]}" if len(self.pythons) > 1 else "python"
        pins = [f"{name}=={_TOOL_VERSIONS[name]}" for name in names]
        # That PDM accepts hishel 2, and then fails on it.
        pins += ["'hishel<2'"] if "pdm" in names else []
        lines = [f"{python} -m pip install {' '.join(pins)}"] if pins else []
        for folder, tool in tools.items():
            if tool.name != "pip":
                commands = self._with_tool(folder, tool)
            elif list(tools) == ["."]:
                commands = self._with_pip(folder, "python")
            else:
                commands = ["python -m venv .venv", *self._with_pip(folder, ".venv/bin/python")]
            in_folder = f"(cd {shlex.quote(folder)} && {' && '.join(commands)})"
            lines += commands if folder == "." else [in_folder]
        return "\n".join(lines)

    @property
    def _tools(self) -> dict[str, PackageTool]:
        return {folder: package_tool(self.files, folder) for folder in self._environments}

    @property
    def _pinned_tools(self) -> list[str]:
        return sorted({tool.name for tool in self._tools.values()} & _TOOL_VERSIONS.keys())

    @cached_property
    def _environments(self) -> dict[str, list[str]]:
        """The folders in which to install, each with the projects that it serves."""
        folders: dict[str, list[str]] = {}
        for project in find_projects(self.files):
            folders.setdefault(workspace_root(self.files, project), []).append(project)
        return folders

    def _with_tool(self, folder: str, tool: PackageTool) -> list[str]:
        extras = self._for_tests(folder, "project", "optional-dependencies")
        groups = self._for_tests(folder, "dependency-groups")
        match tool.name:
            case "uv":
                # Not --locked: a lock file that is stale on the base would fail every pull request.
                words = ["uv sync --all-packages", *(["--frozen"] if tool.lock else [])]
                words += [f"--extra {name}" for name in extras]
                words += [f"--group {name}" for name in groups if name != "dev"]
            case "poetry":
                extras += self._for_tests(folder, "tool", "poetry", "extras")
                groups += self._for_tests(folder, "tool", "poetry", "group")
                words = ["POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"]
                words += [f"--extras {name}" for name in dict.fromkeys(extras)]
                words += [f"--with {name}" for name in dict.fromkeys(groups)]
            case "pdm":
                words = [
                    "python -m venv .venv && pdm install",
                    *(f"--group {name}" for name in extras),
                ]
            case "pipenv":
                words = [
                    f"PIPENV_VENV_IN_PROJECT=1 pipenv {'sync' if tool.lock else 'install'} --dev"
                ]
            case "hatch":
                words = [f"HATCH_ENV_TYPE_VIRTUAL_PATH=.venv {tool.install}"]
            case _:
                words = [f"{tool.install} --prefix .venv"]
        locked = (tool.lock and self.files.text(tool.lock)) or ""
        # This leaves a pytest that is already there as it is.
        add_pytest = "python -m pip --python .venv/bin/python install pytest"
        return [
            " ".join(words),
            *([] if tool.name == "uv" and '"pytest"' in locked else [add_pytest]),
        ]

    def _with_pip(self, folder: str, python: str) -> list[str]:
        pip = f"{python} -m pip install"
        texts = {name: self.files.text(join(folder, name)) for name in _LISTS}
        lists = {name: text for name, text in texts.items() if text is not None}
        # With one hash among them, pip wants a hash for everything in the command.
        commands = [f"{pip} -r {name}" for name, text in lists.items() if "--hash=" in text]
        words = [
            f"{pip} pytest",
            *(f"-r {n}" for n, text in lists.items() if "--hash=" not in text),
        ]
        is_package = {"project", "build-system"} & pyproject(self.files, folder).keys()
        if is_package or join(folder, "setup.py") in self.files:
            extras = ",".join(self._for_tests(folder, "project", "optional-dependencies"))
            words.append(f"-e '.[{extras}]'" if extras else "-e .")
        if groups := self._for_tests(folder, "dependency-groups"):
            # The pip that comes with an older Python has no --group.
            commands.append(f"{pip} 'pip>=25.1'")
            words += [f"--group {name}" for name in groups]
        return [*commands, " ".join(words)]

    def _for_tests(self, folder: str, *keys: str) -> list[str]:
        """The usual names for what tests need, among the keys of a table in `pyproject.toml`."""
        projects = [folder, *self._environments[folder]]
        found = {name for p in projects for name in table(pyproject(self.files, p), *keys)}
        return [name for name in _FOR_TESTS if name in found]

    def _allowed_pythons(self, folder: str) -> SpecifierSet:
        settings = pyproject(self.files, folder)
        poetry = str(table(settings, "tool", "poetry", "dependencies").get("python", ""))
        poetry = re.sub(r"~(3\.\d+)\S*", r"==\1.*", poetry.replace("^", ">="))
        try:
            return SpecifierSet(str(table(settings, "project").get("requires-python", poetry)))
        except InvalidSpecifier:
            return SpecifierSet()
