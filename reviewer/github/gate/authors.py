"""Who had a part in a change, and so cannot be the only one to sign off on it."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from reviewer.github.api.client import Refused
from reviewer.github.api.objects import IssueEvent, ListedCommit, Pull, Push
from reviewer.github.api.repository import Repository

_CO_AUTHOR = re.compile(r"^co-authored-by:.*<([^<>\s]+)>\s*$", re.IGNORECASE | re.MULTILINE)
_ACCOUNT_ADDRESS = re.compile(r"(?:\d+\+)?([^@]+)@users\.noreply\..+", re.IGNORECASE)
_GITHUB = "web-flow"
"""The committer of the commits that GitHub's own buttons make."""
_MERGED_PULL = ("pr_merge", "merge_queue_merge")
_LISTED_FILES = 300
"""A comparison lists no more."""


@dataclass
class Authors:
    """Logins are in lower case."""

    repository: Repository
    pull: Pull
    tip: str
    """Of the target branch."""
    events: list[IssueEvent]

    def took_part(self, login: str) -> bool:
        """Whether they opened the change, or wrote, prompted, committed or pushed any of it."""
        if self.pull.user.named(login) or login in self._prompters:
            return True
        changes, rebased = self._pushes_by(login)
        return bool(changes) or any(
            not self._is_update(commit)
            for commit in self._commits.values()
            if login in self._writers(commit)
            or (commit.committer.named(login) and commit.sha not in rebased)
        )

    def is_covered_by(self, logins: Collection[str]) -> bool:
        """Whether each commit has, among these people, one who neither wrote nor pushed it."""
        pushed: set[str] = set()
        for push in reversed(self._pushes):
            new = self._ancestors(push.after) - pushed
            pushed |= new
            # Merging a pull request into a release branch is not writing its commits.
            is_own = push.activity_type not in _MERGED_PULL and not self._is_rebase(push)
            pusher = {push.actor.login.lower()} if is_own else set()
            if not all(self._has_other(logins, sha, pusher) for sha in new):
                return False
        return all(self._has_other(logins, sha, set()) for sha in self._commits.keys() - pushed)

    def _has_other(self, logins: Collection[str], sha: str, pusher: set[str]) -> bool:
        return bool(set(logins) - self._writers(self._commits[sha]) - pusher)

    def _writers(self, commit: ListedCommit) -> set[str]:
        writers = {commit.author.login.lower()}
        # An agent names its prompter as a co-author. On a person's commit, a co-author is often a
        # reviewer whose suggestion was applied.
        if self._is_by_bot(commit):
            writers |= self._prompters
            addresses = _CO_AUTHOR.findall(commit.message)
            matches = [_ACCOUNT_ADDRESS.fullmatch(address) for address in addresses]
            writers |= {match[1].lower() for match in matches if match}
            if not all(matches):
                writers |= {login.lower() for login in self.repository.commit_authors(commit.sha)}
        return writers

    def _is_by_bot(self, commit: ListedCommit) -> bool:
        pushers = [push.actor for push in self._pushes if push.after == commit.sha]
        known = [user for user in (commit.author, commit.committer, *pushers) if user.login]
        # An agent's address may match no account, or an ordinary account of its maker's.
        opened_by_bot = not self.pull.user.is_person and not any(u.is_person for u in pushers)
        return opened_by_bot or not all(user.is_person for user in known)

    def _pushes_by(self, login: str) -> tuple[list[Push], set[str]]:
        """Their pushes that altered the change, and the commits that they only rebased."""
        changes: list[Push] = []
        rebased: set[str] = set()
        if not any(push.actor.named(login) for push in self._pushes):
            return changes, rebased
        current = dict(self._commits)
        for push in self._pushes:
            if push.after not in current:
                continue
            is_theirs = push.actor.named(login)
            if self._is_rebase(push):
                # The commits from before it are still the change, under other ids.
                current |= {c.sha: c for c in self.repository.commits(self.tip, push.before)}
                rebased |= self._ancestors(push.after) if is_theirs else set()
            elif is_theirs and not self._is_update(current[push.after], pushed_onto=push.before):
                changes.append(push)
        return changes, rebased

    def _is_update(self, commit: ListedCommit, pushed_onto: str = "") -> bool:
        """Whether it is the merge that "Update branch" makes, with no conflict resolved in it."""
        if len(commit.parents) != 2 or not commit.committer.named(_GITHUB):
            return False
        ours, theirs = (parent.sha for parent in commit.parents)
        is_alone = pushed_onto in ("", ours) and theirs not in self._commits
        return is_alone and self._is_same_change(ours, commit.sha)

    def _is_rebase(self, push: Push) -> bool:
        return push.activity_type == "force_push" and self._is_same_change(push.before, push.after)

    def _is_same_change(self, one: str, other: str) -> bool:
        """Whether two commits have the same diff against the target branch."""
        try:
            diffs = [self.repository.compare(self.tip, sha).files for sha in (one, other)]
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return False
        before, after = ([file.edits for file in files] for files in diffs)
        return before == after and len(before) < _LISTED_FILES

    def _ancestors(self, sha: str) -> set[str]:
        """The commit and those before it, within the change."""
        found, waiting = set(), [sha]
        while waiting:
            if (sha := waiting.pop()) in self._commits and sha not in found:
                found.add(sha)
                waiting += [parent.sha for parent in self._commits[sha].parents]
        return found

    @cached_property
    def _prompters(self) -> set[str]:
        return {e.actor.login.lower() for e in self.events if e.event == "copilot_work_started"}

    @cached_property
    def _commits(self) -> dict[str, ListedCommit]:
        return {c.sha: c for c in self.repository.commits(self.tip, self.pull.head.sha)}

    @cached_property
    def _pushes(self) -> list[Push]:
        """Newest first. A commit can name anyone as its author; these name who really pushed."""
        try:
            return self.repository.pushes(self.pull.head) if self.pull.head.repository else []
        except Refused as refusal:
            # A private fork is hidden from this repository's token.
            if not (self.pull.is_fork and refusal.status in (403, 404)):
                raise
            return []
