"""What one run of the Action is to do. Its steps pass this on in a file.

Only the first and the last step have a GitHub token. The steps between run the project's code.
"""

from pathlib import Path
from typing import Self

from reviewer.errors import StepError
from reviewer.findings import Finding, Frozen
from reviewer.github.api.client import Refused
from reviewer.github.api.event import Event
from reviewer.github.api.objects import Pull
from reviewer.github.api.repository import Repository
from reviewer.github.commands import Command, unanswered
from reviewer.github.policy import read_policy, skip_reason
from reviewer.github.publish.proved import read_earlier
from reviewer.github.publish.record import DRAFT
from reviewer.util.files import write_whole


class Job(Frozen):
    base: str
    head: str
    description: str = ""
    proofs: bool = False
    skipped: str = ""
    """Why no model is to read the change."""
    proved: tuple[Finding, ...] = ()
    """By earlier reviews."""
    on_this_head: frozenset[str] = frozenset()
    """Ids of those that were proved on this very head."""
    commands: tuple[Command, ...] = ()
    cache_run: int | None = None
    """The run that saved the model's cache."""

    @classmethod
    def load(cls, file: Path) -> Self:
        try:
            return cls.model_validate_json(file.read_bytes())
        except ValueError:
            raise StepError(f"{file} is not a job", "save one with `github fetch --job`") from None

    def save(self, file: Path) -> None:
        write_whole(file, self.model_dump_json().encode())


def find_job(
    repository: Repository, event: Event, *, skip_drafts: bool, history: bool
) -> Job | None:
    """None if the pull request is closed or has a newer head, or nobody with write access asked.

    With `history`, it has the commands and what earlier reviews left. The checks need neither.
    """
    if event.name == "merge_group":
        # A group can hold a fork's code, so it is treated as a fork.
        policy = read_policy(repository, event.text("repository", "default_branch"))
        base = event.text("merge_group", "base_sha")
        return Job(base=base, head=event.head, proofs=policy.fork_proofs)
    if event.is_comment:
        pull = event.commented_pull(repository)
    else:
        pull = event.pull_at(repository, event.head)
    if not pull:
        return None
    policy = read_policy(repository, pull.default_branch)
    job = Job(
        base=repository.tip(pull.base.ref),
        head=pull.head.sha,
        description=f"{pull.title}\n\n{pull.body}",
        proofs=not pull.is_fork or policy.fork_proofs,
        skipped=DRAFT if pull.draft and skip_drafts else skip_reason(pull, policy),
    )
    try:
        return _with_history(repository, event, pull, job) if history else job
    except Refused as refusal:
        # The one-job workflow can review with a token that may not read comments.
        if refusal.status != 403 or event.name != "pull_request":
            raise
        return job


def _with_history(repository: Repository, event: Event, pull: Pull, job: Job) -> Job | None:
    commands = [command for command in unanswered(repository, pull) if command.name != "unknown"]
    # Anyone can start a run with a comment, but its checks run only for a writer's.
    if event.is_comment and not any(event.commenter in ("", c.login) for c in commands):
        return None
    earlier = read_earlier(repository, pull)
    run = earlier.run if event.name == "workflow_run" else None
    return job.replace(
        commands=commands,
        skipped="" if commands else job.skipped,
        proved=earlier.proved,
        on_this_head=earlier.on_this_head,
        cache_run=run if run and _is_stage_two(repository, run) else None,
    )


def _is_stage_two(repository: Repository, run: int) -> bool:
    """A pull request's code can write to the artifacts of any other run."""
    try:
        return repository.run(run).event == "workflow_run"
    except Refused:
        return False
