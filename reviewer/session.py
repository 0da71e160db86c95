"""Opening a change for review, and cleaning up after it however the review ends."""

import posixpath
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from reviewer.change import Change, Snapshot, Store, load_change
from reviewer.change.revisions import find_tip
from reviewer.change.syntax import register_interpreter
from reviewer.discovery.environments import FoundPython, find_python
from reviewer.discovery.files import pyproject, table
from reviewer.discovery.layout import find_layout
from reviewer.discovery.package_tool import package_tool
from reviewer.execution import Host
from reviewer.execution.interpreter import Interpreter, describe_cached
from reviewer.execution.mounts import granted_secrets
from reviewer.execution.process import Processes
from reviewer.execution.sandbox import Sandbox
from reviewer.execution.scratch import scratch_folder
from reviewer.policy import Policy, load_policy
from reviewer.policy.schema import ProjectSettings
from reviewer.project import Project
from reviewer.state import grants
from reviewer.util.cache import Cache, prune_cache
from reviewer.util.masking import Masker
from reviewer.util.parallel import start


@dataclass(frozen=True)
class Session:
    change: Change
    policy: Policy
    cache: Cache
    sandbox: Sandbox
    projects: tuple[Project, ...]
    """One for each project that the change touches, and each that depends on one of them."""
    root: Project
    """The repository as one project."""
    notes: tuple[str, ...] = ()
    """What the user should know about which policy applies."""

    @cached_property
    def mask(self) -> Masker:
        """Hides the secrets found on changed lines wherever they appear, such as in test output."""
        change = self.change

        def changed_lines() -> Iterator[list[str]]:
            for file in change.files:
                yield [text for _, text in change.added_lines(file)]
                before = change.base.lines(file.old_path or "") if file.removed else []
                yield [text for n, text in enumerate(before, 1) if n in file.removed]

        return Masker(changed_lines(), granted_secrets(change.store.root, self.policy))

    @property
    def environment_notes(self) -> tuple[str, ...]:
        """For a report of checks that ran on this machine: where no environment was found."""
        return tuple(
            f"No environment was found for {'the project' if p.path == '.' else p.path}, so Demur's"
            " own Python was used. If that lacks the project's packages, run"
            f" `{package_tool(self.change.head, p.path).install}`, or give --python."
            for p in self.projects
            if p.python.is_fallback and p.policy.tests.enabled
        )

    def project_for(self, path: str) -> Project:
        containing = [project for project in self.projects if project.holds(path)]
        return max(containing, key=lambda project: len(project.path), default=self.root)


@contextmanager
def open_session(
    repo: str | Path = ".",
    *,
    base: str | None = None,
    head: str | None = None,
    staged: bool = False,
    policy: str | Path | Policy | None = None,
    python: str | Path | None = None,
    use_cache: bool = True,
    every_project: bool = False,
) -> Iterator[Session]:
    """With `every_project`, the session also has the projects that the change does not affect."""
    with scratch_folder() as scratch, closing(Store(Path(repo), scratch)) as store:
        tip_commit = find_tip(store, base)
        tip = Snapshot.of(store, tip_commit)
        loaded = policy if isinstance(policy, Policy) else load_policy(tip.policy_text, policy)
        loaded = grants.load(store.root).added_to(loaded)
        is_off = loaded.sandbox.mode == "off"
        probe = start(
            lambda: Sandbox(None, "the policy turns it off") if is_off else Sandbox.find()
        )
        change = load_change(
            store,
            tip_commit,
            tip,
            head=head,
            staged=staged,
            max_files=loaded.limits.changed_files,
            max_lines=loaded.limits.changed_lines,
        )
        sandbox = probe.result()
        cache, processes = Cache(enabled=use_cache), Processes()
        store.cache = cache
        host = Host(store.root, sandbox, cache, processes, scratch)
        root, projects = _open_projects(host, change, loaded, python, every_project)
        notes = tuple(_policy_notes(change, policy))
        try:
            yield Session(change, loaded, cache, sandbox, projects, root, notes)
        finally:
            processes.stop(strays=not sandbox)
            processes.wait_for_background()
            host.tree_pool.close()
            prune_cache()


def _open_projects(
    host: Host, change: Change, policy: Policy, python: str | Path | None, every_project: bool
) -> tuple[Project, tuple[Project, ...]]:
    """The repository as one project, and the projects to review."""
    layout = find_layout(change, policy)
    described: dict[FoundPython, Interpreter] = {}

    def open_project(settings: ProjectSettings) -> Project:
        found = find_python(change, settings, python)
        if found not in described:
            described[found] = describe_cached(*found, host.checkout, host.cache)
        interpreter = described[found]
        register_interpreter(interpreter.executable, interpreter.version)
        return Project(host, change, layout.policy_for(settings, policy), settings, interpreter)

    projects = [open_project(p) for p in (layout.projects if every_project else layout.affected())]
    if layout.projects == (ProjectSettings(),):
        return projects[0], tuple(projects)
    root = open_project(ProjectSettings())
    if root.python.is_fallback and layout.is_discovered and projects:
        root = Project(host, change, root.policy, ProjectSettings(), projects[0].python)
    if root.files and all(project.path != "." for project in projects):
        # Files outside every project are linted and scanned, but have no tests to run.
        without_tests = root.policy.replace(
            tests=policy.tests.replace(enabled=False),
            types=policy.types.replace(enabled=policy.types.enabled and layout.is_discovered),
        )
        projects.append(Project(host, change, without_tests, ProjectSettings(), root.python))
    return root, tuple(projects)


def _policy_notes(change: Change, chosen: object) -> Iterator[str]:
    """What the author of a new or edited policy needs to know."""

    def in_pyproject(side: Snapshot) -> object:
        return table(pyproject(side, "."), "tool", "review")

    edited = [path for path in change.by_new_path if posixpath.basename(path) == ".review.toml"]
    if in_pyproject(change.head) and in_pyproject(change.head) != in_pyproject(change.base):
        edited.append("pyproject.toml")
    for path in edited:
        if "/" in path:
            yield f"{path} is never read: the policy belongs at the repository's root."
        elif not isinstance(chosen, str | Path) or Path(chosen).name != path:
            yield (
                f"The change's own {path} plays no part: policy comes from the base."
                f" To try it before it is merged, run `review --policy {path}`."
            )
