"""`/demur` commands. They are read from the pull request, so one whose run was lost is not lost."""

import re
from typing import Literal

from reviewer.findings import Frozen
from reviewer.github.api.objects import InlineComment, Message, Pull
from reviewer.github.api.repository import Repository
from reviewer.github.publish.threads import finding_id
from reviewer.report.escape import code

_USAGE = (
    "Use `/demur review`, or `/demur dispute ID REASON`."
    " In the thread of a finding, the ID can be left out."
)

_ANSWER = re.compile(r"<!-- demur:answer (\S+) -->\n")
_MOST_IN_A_RUN = 10


class Command(Frozen):
    key: str
    url: str
    login: str
    thread: int | None = None
    """The first comment of the thread that it is in."""
    name: Literal["review", "dispute", "unknown"] = "unknown"
    finding: str = ""
    reason: str = ""
    answer: str = ""
    """In Markdown."""


def unanswered(repository: Repository, pull: Pull) -> list[Command]:
    """The commands of people with write access that we have not yet answered."""
    inline = repository.inline_comments(pull)
    comments: list[Message] = [*repository.comments(pull), *inline]
    ours = [comment for comment in comments if repository.is_us(comment.user)]
    answered = {match[1] for comment in ours if (match := _ANSWER.match(comment.body))}
    threads = {c.id: finding_id(c) for c in inline if repository.is_us(c.user)}
    commands = [
        _parse(comment, threads)
        for comment in comments
        if comment.is_command and repository.is_writer(comment.user)
    ]
    return [command for command in commands if command.key not in answered][:_MOST_IN_A_RUN]


def refuse_unknown(repository: Repository, pull: Pull) -> None:
    for command in unanswered(repository, pull):
        if command.name == "unknown":
            answer(repository, pull, command, _USAGE)


def answer(repository: Repository, pull: Pull, command: Command, text: str) -> None:
    mark = f"<!-- demur:answer {command.key} -->"
    if command.thread:
        repository.reply_in_thread(pull, command.thread, f"{mark}\n\n{text}")
    else:
        about = f"On the [command]({command.url}) by {code(command.login)}:"
        repository.add_comment(pull, f"{mark}\n\n{about}\n\n{text}")


def _parse(comment: Message, threads: dict[int, str]) -> Command:
    thread = None
    if isinstance(comment, InlineComment):
        thread = comment.in_reply_to_id or comment.id
    key = f"{'thread' if thread else 'comment'}-{comment.id}"
    command = Command(key=key, url=comment.html_url, login=comment.user.login, thread=thread)
    _, name, rest = [*comment.body.split(maxsplit=2), "", ""][:3]
    if name.lower() == "review":
        return command.replace(name="review")
    first, after = [*rest.split(maxsplit=1), "", ""][:2]
    finding, reason = first.strip("`:,"), after
    own = threads.get(thread or 0, "")
    if own and finding != own and not re.fullmatch("[0-9a-f]{8}", finding):
        finding, reason = own, rest
    if name.lower() == "dispute" and reason.strip():
        return command.replace(name="dispute", finding=finding, reason=reason.strip())
    return command
