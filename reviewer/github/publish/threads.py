"""Inline comments: one thread for each finding, across pushes."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import quote, unquote

from reviewer.findings import Finding, Report
from reviewer.github.api.client import BODY_LIMIT, Json, Refused
from reviewer.github.api.objects import File, InlineComment, Pull
from reviewer.github.api.repository import Repository
from reviewer.github.publish import hunks
from reviewer.github.publish.record import SeenFinding
from reviewer.report.escape import fence, folded
from reviewer.report.markdown import render_finding
from reviewer.util.text import count

_MARK = re.compile(r"<!-- demur:(finding|gone) (\S+) (\S*) ([0-9a-f]+) -->\n")
_SUGGESTION = re.compile(r"^(`{3,})suggestion$", re.MULTILINE)
_FINDING_BYTES = BODY_LIMIT - 2000


@dataclass(frozen=True)
class _Thread:
    comment: InlineComment
    seen: SeenFinding
    opened_on: str
    gone: bool
    answered: bool
    text: str

    def is_at(self, anchor: Json | None) -> bool:
        comment = self.comment
        place = (comment.path, comment.start_line, comment.line, comment.side)
        return place == tuple(map((anchor or {}).get, ("path", "start_line", "line", "side")))


def finding_id(comment: InlineComment) -> str:
    """Of the finding that our comment opened a thread for. Empty for any other comment."""
    match = _MARK.match(comment.body)
    return match[2] if match else ""


def sync_threads(
    repository: Repository,
    pull: Pull,
    report: Report,
    files: list[File],
    limit: int,
    passing: Collection[str],
) -> list[str]:
    """Open, update and resolve threads. Returns warnings.

    `passing` has the ids of earlier findings whose tests now pass.
    """
    threads = _threads(repository, pull)
    current = {finding.id for finding in report.findings}
    known = {thread.seen.id: thread for thread in threads}
    left = [thread for thread in threads if thread.seen.id not in current]
    new, resolved = [], {}
    for finding in report.findings:
        anchor, fix = hunks.anchor(finding, files), hunks.suggestion(finding, files)
        if thread := known.get(finding.id) or _take_reworded(finding, anchor, left):
            # A comment cannot be moved, and a suggestion replaces the lines that it is on.
            fits = fix and thread.is_at(fix.anchor)
            body = _body(finding, thread.opened_on, fix if fits else None)
            if _edit(repository, thread, body) and thread.gone:
                resolved[thread.comment.id] = False
        elif place := fix.anchor if fix else anchor:
            new.append({**place, "body": _body(finding, pull.head.sha, fix)})
    withdrawn = {dispute.finding for dispute in report.disputes}
    for thread in left:
        name = thread.seen.id
        if not thread.gone and (name in passing or thread.seen.is_gone_from(report)):
            news, is_over = _news(thread, pull.head.sha, name in passing, name in withdrawn)
            if _edit(repository, thread, _closed(thread, news)) and is_over:
                resolved[thread.comment.id] = True
    room = limit - sum(thread.opened_on == pull.head.sha for thread in threads)
    return _open(repository, pull, new[: max(room, 0)]) + _resolve(repository, pull, resolved)


def _open(repository: Repository, pull: Pull, comments: list[Json]) -> list[str]:
    if not comments:
        return []
    body = (
        f"Demur: {count(len(comments), 'new finding')} in `{pull.head.sha[:10]}`."
        " The summary comment has the whole review."
    )
    try:
        repository.add_inline_comments(pull, body, comments)
    except Refused as refusal:
        if refusal.status != 422:
            raise
        return [f"The findings are in the summary only. {refusal.cause}"]
    return []


def _resolve(repository: Repository, pull: Pull, wanted: dict[int, bool]) -> list[str]:
    try:
        for thread in repository.threads(pull) if wanted else ():
            if thread.first.id in wanted:
                repository.set_resolved(thread, wanted[thread.first.id])
    except Refused as refusal:
        return [f"Fixed findings are marked, but their threads stay as they were. {refusal.cause}"]
    return []


def _threads(repository: Repository, pull: Pull) -> list[_Thread]:
    comments = repository.inline_comments(pull)
    answered = {c.in_reply_to_id for c in comments if c.user.type != "Bot" and not c.is_command}
    threads = []
    for comment in comments:
        match = _MARK.match(comment.body)
        if match and repository.is_us(comment.user) and comment.in_reply_to_id is None:
            seen = SeenFinding(id=match[2], source=unquote(match[3]), path=comment.path)
            text = comment.body[match.end() :].strip()
            gone = match[1] == "gone"
            threads.append(_Thread(comment, seen, match[4], gone, comment.id in answered, text))
    return threads


def _take_reworded(finding: Finding, anchor: Json | None, left: list[_Thread]) -> _Thread | None:
    """A model that quotes other code gives an old finding a new id. GitHub tracks the line."""
    for thread in left:
        if finding.source == thread.seen.source == "reviewer" and thread.is_at(anchor):
            left.remove(thread)
            return thread
    return None


def _edit(repository: Repository, thread: _Thread, body: str) -> bool:
    """Whether it changed. A thread that a person answered is theirs to close."""
    if thread.answered or thread.comment.body.strip() == body:
        return False
    repository.edit_inline_comment(thread.comment, body)
    return True


def _mark(state: str, seen: SeenFinding, opened_on: str) -> str:
    return f"<!-- demur:{state} {seen.id} {quote(seen.source, safe='')} {opened_on} -->"


def _body(finding: Finding, opened_on: str, fix: hunks.Suggestion | None) -> str:
    suggestion = fence(fix.lines, "suggestion") if fix else ""
    text = render_finding(finding, limit=_FINDING_BYTES, suggestion=suggestion).strip()
    return f"{_mark('finding', SeenFinding.of(finding), opened_on)}\n\n{text}"


def _news(thread: _Thread, head: str, passes: bool, withdrawn: bool) -> tuple[str, bool]:
    """What became of a finding, and whether that ends its thread."""
    commit = f"`{head[:10]}`"
    if passes:
        return f"**Fixed:** its test passes on {commit}.", True
    if withdrawn:
        return "**Withdrawn** after a dispute.", True
    unchanged = thread.comment.line is not None
    if head == thread.opened_on or (thread.seen.by_model and unchanged):
        return f"**Not raised again** for {commit}, although this line has not changed.", False
    return f"**Fixed:** the review of {commit} no longer finds this.", True


def _closed(thread: _Thread, news: str) -> str:
    mark = _mark("gone", thread.seen, thread.opened_on)
    text = _SUGGESTION.sub(r"\1text", thread.text)
    return f"{mark}\n\n{news}\n\n{folded('The finding', text)}"
