"""Opening a change for review, and cleaning up after it however the review ends."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from reviewer.cache import Cache
from reviewer.change import Change, Snapshot, Store, load_change
from reviewer.change.revisions import find_tip
from reviewer.change.syntax import learn_from
from reviewer.errors import UsageError
from reviewer.execution import Workspace
from reviewer.execution.interpreter import default_python, describe
from reviewer.execution.process import Processes
from reviewer.execution.sandbox import Sandbox
from reviewer.execution.scratch import scratch_folder
from reviewer.masking import Masker
from reviewer.parallel import start
from reviewer.policy import Policy, load_policy
from reviewer.policy.schema import Project


@dataclass(frozen=True)
class Session:
    change: Change
    policy: Policy
    cache: Cache
    sandbox: Sandbox
    workspaces: tuple[Workspace, ...]
    """One for each project that the change touches, and each that depends on one of them."""
    root: Workspace
    """The repository as one project."""

    @property
    def mask(self) -> Masker:
        """Knows the secrets on the changed lines, so it hides them in a test's output too."""
        change = self.change

        def changed_lines() -> Iterator[str]:
            for file in change.files:
                yield from (text for _, text in change.added_lines(file))
                before = change.base.lines(file.old_path or "") if file.removed else []
                yield from (text for n, text in enumerate(before, 1) if n in file.removed)

        return self.root.once("mask", lambda: Masker(changed_lines(), self.policy.tests.env))

    def workspace_for(self, path: str) -> Workspace:
        holders = [w for w in self.workspaces if w.project.holds(path)]
        return max(holders, key=lambda w: len(w.project.path), default=self.root)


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
) -> Iterator[Session]:
    with scratch_folder() as scratch, closing(Store(Path(repo), scratch)) as store:
        ours = start(lambda: describe(sys.executable))
        tip_commit = find_tip(store, base)
        tip = Snapshot.of(store, tip_commit)
        rules = policy if isinstance(policy, Policy) else load_policy(tip.text, policy)
        change = load_change(
            store,
            tip_commit,
            tip,
            head=head,
            staged=staged,
            max_files=rules.limits.changed_files,
            max_lines=rules.limits.changed_lines,
        )
        unwanted = rules.sandbox.mode == "off"
        sandbox = Sandbox(None, "the policy turns it off") if unwanted else Sandbox.find()
        cache, processes = Cache(enabled=use_cache), Processes()
        chosen = _python(change, Project(), python)
        theirs = ours.result() if chosen == sys.executable else describe(chosen)
        root = Workspace(
            change, rules, Project(), theirs, ours.result(), sandbox, cache, processes, scratch
        )
        workspaces = [
            replace(root, project=project, python=describe(_python(change, project, python)))
            for project in _affected(change, rules.projects)
        ]
        if not rules.projects:
            workspaces = [root]
        elif root.files and all(workspace.project.path != "." for workspace in workspaces):
            # What lies outside every project is read by the checks, but has no suite to run.
            off = {"types": rules.types.but(enabled=False), "tests": rules.tests.but(enabled=False)}
            workspaces.append(replace(root, policy=rules.but(**off)))
        for workspace in workspaces:
            learn_from(workspace.python.executable, workspace.python.version)
        try:
            yield Session(change, rules, cache, sandbox, tuple(workspaces), root)
        finally:
            processes.stop(strays=not sandbox)
        cache.prune()


def _python(change: Change, project: Project, given: str | Path | None) -> str:
    checkout = change.store.root
    if given and not project.python:
        return str(given)
    if project.python:
        path = checkout / project.path / Path(project.python).expanduser()
        python = str(path) if "/" in project.python else project.python
    else:
        python = default_python([checkout / project.path, checkout])
    # We ask this program about itself outside the sandbox, so the change must not supply it.
    if Path(python).is_relative_to(checkout):
        parts = Path(python).relative_to(checkout)
        if any(part.as_posix() in change.by_new_path for part in (parts, *parts.parents)):
            raise UsageError(f"the change itself supplies {parts}", "give --python another")
    return python


def _affected(change: Change, projects: tuple[Project, ...]) -> list[Project]:
    touched = set()
    for path in change.by_old_path.keys() | change.by_new_path.keys():
        holders = [project.path for project in projects if project.holds(path)]
        touched |= set(sorted(holders, key=len)[-1:])
    for _ in projects:
        touched |= {project.path for project in projects if touched & set(project.depends_on)}
    return [project for project in projects if project.path in touched]
