"""Inline comments: one thread for each finding, across pushes."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

from reviewer.findings import Finding, Report
from reviewer.github.api import Repository
from reviewer.github.client import BODY_LIMIT, Json, Refused
from reviewer.github.objects import File, InlineComment, Pull
from reviewer.github.record import Trace
from reviewer.report.escape import folded
from reviewer.report.markdown import render_finding
from reviewer.text import count

_MARK = re.compile(r"<!-- demur:(finding|gone) (\S+) (\S*) ([0-9a-f]+) -->\n")
_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_FINDING_BYTES = BODY_LIMIT - 2000


@dataclass(frozen=True)
class _Thread:
    comment: InlineComment
    trace: Trace
    opened_on: str
    gone: bool
    answered: bool
    text: str


def sync_threads(
    repository: Repository, pull: Pull, report: Report, files: list[File], limit: int
) -> list[str]:
    """Open, update and close threads. Returns warnings."""
    threads = _threads(repository, pull)
    current = {finding.id for finding in report.findings}
    known = {thread.trace.id: thread for thread in threads}
    left = [thread for thread in threads if thread.trace.id not in current]
    new = []
    for finding in report.findings:
        anchor = _anchor(finding, files)
        thread = known.get(finding.id) or _take_reworded(finding, anchor, left)
        if thread:
            _edit(repository, thread, _body(finding, thread.opened_on))
        elif anchor:
            new.append({**anchor, "body": _body(finding, pull.head.sha)})
    for thread in left:
        if not thread.gone and thread.trace.is_gone_from(report):
            _edit(repository, thread, _closed(thread, pull.head.sha))
    room = limit - sum(thread.opened_on == pull.head.sha for thread in threads)
    if not (new := new[: max(room, 0)]):
        return []
    body = (
        f"Demur: {count(len(new), 'new finding')} in `{pull.head.sha[:10]}`."
        " The summary comment has the whole review."
    )
    try:
        repository.add_inline_comments(pull, body, new)
    except Refused as refusal:
        if refusal.status != 422:
            raise
        return [f"The findings are in the summary only. {refusal.cause}"]
    return []


def _threads(repository: Repository, pull: Pull) -> list[_Thread]:
    comments = repository.inline_comments(pull)
    answered = {c.in_reply_to_id for c in comments if c.user.type != "Bot"}
    threads = []
    for comment in comments:
        match = _MARK.match(comment.body)
        if match and repository.is_us(comment.user) and comment.in_reply_to_id is None:
            trace = Trace(id=match[2], source=unquote(match[3]), path=comment.path)
            text = comment.body[match.end() :].strip()
            gone = match[1] == "gone"
            threads.append(_Thread(comment, trace, match[4], gone, comment.id in answered, text))
    return threads


def _anchor(finding: Finding, files: list[File]) -> Json | None:
    """A place that GitHub will take. One line outside its hunks would fail the whole review."""
    removed = finding.side == "base"
    for file in files:
        old_path = file.previous_filename or file.filename
        if finding.path == (old_path if removed else file.filename):
            for hunk in _HUNK.findall(file.patch):
                start, length = hunk[:2] if removed else hunk[2:]
                if finding.line in range(int(start), int(start) + int(length or 1)):
                    side = "LEFT" if removed else "RIGHT"
                    return {"path": file.filename, "line": finding.line, "side": side}
    return None


def _take_reworded(finding: Finding, anchor: Json | None, left: list[_Thread]) -> _Thread | None:
    """A model that quotes other code gives an old finding a new id. GitHub tracks the line."""
    for thread in left:
        at = {"path": thread.comment.path, "line": thread.comment.line, "side": thread.comment.side}
        if finding.source == thread.trace.source == "reviewer" and anchor == at:
            left.remove(thread)
            return thread
    return None


def _edit(repository: Repository, thread: _Thread, body: str) -> None:
    if not thread.answered and thread.comment.body.strip() != body:
        repository.edit_inline_comment(thread.comment, body)


def _mark(state: str, trace: Trace, opened_on: str) -> str:
    return f"<!-- demur:{state} {trace.id} {quote(trace.source, safe='')} {opened_on} -->"


def _body(finding: Finding, opened_on: str) -> str:
    text = render_finding(finding, limit=_FINDING_BYTES).strip()
    return f"{_mark('finding', Trace.of(finding), opened_on)}\n\n{text}"


def _closed(thread: _Thread, head: str) -> str:
    unchanged = thread.comment.line is not None
    if head == thread.opened_on or (thread.trace.by_model and unchanged):
        news = f"**Not raised again** for `{head[:10]}`, although this line has not changed."
    else:
        news = f"**Fixed:** the review of `{head[:10]}` no longer finds this."
    mark = _mark("gone", thread.trace, thread.opened_on)
    return f"{mark}\n\n{news}\n\n{folded('The finding', thread.text)}"
