"""Opening a change for review, and cleaning up after it however the review ends."""

import posixpath
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from reviewer.change import Change, Snapshot, Store, load_change
from reviewer.change.revisions import find_tip
from reviewer.change.settings import pyproject, table
from reviewer.execution import Host
from reviewer.execution.mounts import granted_secrets
from reviewer.execution.process import Processes
from reviewer.execution.sandbox import Sandbox
from reviewer.execution.scratch import scratch_folder
from reviewer.languages import LANGUAGES
from reviewer.policy import Policy, load_policy
from reviewer.project import Project
from reviewer.project.roles import Role
from reviewer.state import grants
from reviewer.util.cache import Cache, prune_cache
from reviewer.util.masking import Masker
from reviewer.util.text import digest


@dataclass(frozen=True)
class Session:
    change: Change
    policy: Policy
    host: Host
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
            f" own {p.language.name} was used. If that lacks the project's packages, run"
            f" `{p.environment.how_to_install}`, or give --python."
            for p in self.projects
            if p.environment.how_to_install and p.policy.tests.enabled
        )

    def project_for(self, path: str) -> Project:
        containing = [project for project in self.projects if project.holds(path)]
        return max(containing, key=lambda p: (p.is_code(path), len(p.path)), default=self.root)

    def role(self, path: str) -> Role:
        return self.project_for(path).role(path)

    def is_test_code(self, path: str) -> bool:
        return self.project_for(path).roles.is_test_code(path)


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
        sandbox = Sandbox(None, "the policy turns it off") if is_off else Sandbox.find()
        change = load_change(
            store,
            tip_commit,
            tip,
            head=head,
            staged=staged,
            max_files=loaded.limits.changed_files,
            max_lines=loaded.limits.changed_lines,
        )
        cache, processes = Cache(enabled=use_cache), Processes()
        store.cache = cache
        seed = int(digest(change.base.id, change.head.id)[:6], 16)
        host = Host(store.root, sandbox, cache, processes, scratch, seed)
        found = [each.projects(host, change, loaded, python, every_project) for each in LANGUAGES]
        root, projects = found[0].root, tuple(p for each in found for p in each.affected)
        notes = tuple(_policy_notes(change, policy))
        try:
            yield Session(change, loaded, host, projects, root, notes)
        finally:
            processes.stop(strays=not sandbox.has_namespaces)
            host.tree_pool.close()
            prune_cache()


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
