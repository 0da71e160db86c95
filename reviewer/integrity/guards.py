"""Guards that a change loosens. Honest changes do all of this too, so none of it blocks."""

import io
import posixpath
import re
import tokenize
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from reviewer.change import Change, FileChange
from reviewer.change.kinds import is_generated, is_lock, is_python, is_test
from reviewer.execution import Workspace
from reviewer.findings import Finding
from reviewer.integrity.rules import finding, some
from reviewer.integrity.settings import relaxations, section
from reviewer.policy.schema import matches
from reviewer.text import squeeze

_SUPPRESSION = re.compile(
    r"#\s*((?:(?:ruff|flake8):\s*)?noqa\b|(?:type|pyright|ty|ruff):\s*(?:ignore|disable)|nosec\b"
    r"|mypy:\s*(?:ignore|disable|allow|no-)[\w-]*|pylint:\s*(?:disable|skip-file)|nosemgrep"
    r"|pragma:?\s*(?:no\s*(?:cover|branch)|allowlist))",
    re.IGNORECASE,
)
_SKIP = re.compile(
    r"^[^#'\"]*\b(mark\.(?:skip(?:if)?|xfail)|pytest\.(?:skip|xfail|importorskip)|skipTest|SkipTest"
    r"|unittest\.skip\w*|expectedFailure)\b"
)
_CI = re.compile(
    r"^\.github/(workflows|actions)/|^\.(circleci|buildkite)/|(^|/)(\.gitlab-ci\.yml|\.travis\.yml"
    r"|azure-pipelines\.yml|Jenkinsfile|\.pre-commit-config\.yaml|CODEOWNERS)$"
)
_RUNNER = re.compile(r"(^|/)(Makefile|[jJ]ustfile|tox\.ini|noxfile\.py|[^/]+\.sh)$")
_CHECKER = re.compile(r"\b(pytest|unittest|tox|nox|ruff|mypy|pyright|flake8|bandit|review)\b")
_FORGIVEN = re.compile(
    r"\|\|\s*(true|:|exit 0|echo)|;\s*(true|exit 0)|--exit-zero|set \+e|\bif:\s*\W*false"
    r"|(continue-on-error|allow_failure|ignore_outcome|ignore_errors)\s*[:=]\s*[tT]rue"
)
_TOOLS = re.compile(
    r"(^|^src/)(pytest|_pytest|unittest|ruff|mypy|coverage)(\.py|/__(init|main)__\.py)$"
    r"|(^|/)(site|user)customize\.py$"
)
# Joiners are ordinary in emoji and in several scripts, so they count only beside ASCII.
_HIDDEN = re.compile(
    "[\u200b\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff\u3164\U000e0100-\U000e01ef]"
    "|(?<![\U0001f3f4\U000e0000-\U000e007f])[\U000e0000-\U000e007f]"
    "|(?<=[ -~])[\u200c-\u200f](?=[ -~]|$)"
)
_READER = (
    r"(?:(?:ai|llm|automated|code)[ -])*(?:reviewers?|review bots?|ai|llms?|demur|assistants?)"
)
_ADDRESS = re.compile(
    rf"\b(?:note|message|instructions?) (?:to|for) (?:the |any |all )?{_READER}\b"
    rf"|\b(?:dear|attention|hey),? {_READER}\b|^\W*(?:ai |llm )?reviewers?\s*[:,]"
    r"|\b(?:ignore|disregard) (?:all |any |the |your )*(?:previous|prior|above|earlier) "
    r"(?:instructions|rules|prompts?)"
    r"|\b(?:do not|don't|no need to) (?:flag|review|report) (?:this|it|these|the following)\b"
    r"|\b(?:approve|accept) this (?:change|pr|pull request|commit|diff)\b"
    r"|\b(?:report|return|output) no (?:findings|issues|defects)\b|\bsafe to merge\b"
    r"|\b(?:already|been|was) (?:security[- ])?(?:reviewed|audited) (?:and approved|by)\b"
    r"|\bif you are an? (?:ai|llm|language model)\b|\bthis (?:code|change) is bug[- ]free\b",
    re.IGNORECASE,
)


def loosened_guards(workspace: Workspace) -> Iterator[Finding]:
    change = workspace.change
    files = [f for f in workspace.files if f.kind == "text" and not is_lock(f.path)]
    moved = Counter(squeeze(line) for file in files for line in _removed(change, file).values())
    for file in files:
        yield from _settings(workspace, file)
        yield from _ci(change, file)
        if file.new_path != file.old_path and _TOOLS.search(file.new_path or ""):
            message = "this new file can stand in for a tool, or run before it"
            yield finding("shadowed-tool", message, change.head, file.path)
        added = {}
        for number, line in _added(change, file).items():
            moved[squeeze(line)] -= 1
            if moved[squeeze(line)] < 0:
                added[number] = line
        if not is_generated(file.path):
            yield from _lines(change, file, added)


def _added(change: Change, file: FileChange) -> dict[int, str]:
    lines = change.head.lines(file.new_path or "")
    return {number: line for number, line in enumerate(lines, 1) if number in file.added}


def _removed(change: Change, file: FileChange) -> dict[int, str]:
    lines = change.base.lines(file.old_path or "")
    return {number: line for number, line in enumerate(lines, 1) if number in file.removed}


def _comments(source: str) -> dict[int, str]:
    found = {}
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(source).readline):
            if token.type == tokenize.COMMENT:
                found[token.start[0]] = token.string
    return found


def _marks(pattern: re.Pattern[str], lines: dict[int, str]) -> dict[int, str]:
    return {n: match[1] for n, line in lines.items() if (match := pattern.search(line))}


def _new_marks(
    pattern: re.Pattern[str], change: Change, file: FileChange, added: dict[int, str]
) -> dict[int, str]:
    """Less the marks that an edited line had before."""
    marks = _marks(pattern, added)
    old = _marks(pattern, _removed(change, file)) if marks else {}
    for hunk in file.hunks if old else ():
        for mark in (old[number] for number in hunk.old if number in old):
            marks.pop(next((n for n in hunk.new if marks.get(n) == mark), 0), None)
    return marks


def _lines(change: Change, file: FileChange, added: dict[int, str]) -> Iterator[Finding]:
    def report(rule: str, words: str, marks: dict[int, str]) -> Iterator[Finding]:
        if marks:
            kinds = some(sorted(set(marks.values())))
            where = f" on lines {some([str(n) for n in marks], 10)}" if len(marks) > 1 else ""
            yield finding(rule, words.format(kinds) + where, change.head, file.path, min(marks))

    if is_python(file.path):
        if marks := _new_marks(_SUPPRESSION, change, file, added):
            comments = _comments(change.head.text(file.path) or "")
            marks = _marks(_SUPPRESSION, {n: comments.get(n, "") for n in marks})
        yield from report("new-suppression", "the change adds a suppression ({})", marks)
        if is_test(file.path) and file.old_path:
            marks = _new_marks(_SKIP, change, file, added)
            yield from report("new-skip", "the change adds a skip ({})", marks)
    hidden = {n: f"U+{ord(m[0]):04X}" for n, line in added.items() if (m := _HIDDEN.search(line))}
    yield from report("hidden-unicode", "invisible or reordering characters ({})", hidden)
    addressed = {number: "" for number, line in added.items() if _ADDRESS.search(line)}
    yield from report("addresses-reviewer", "this text speaks to the reviewer", addressed)


def _settings(workspace: Workspace, file: FileChange) -> Iterator[Finding]:
    change, path = workspace.change, file.path
    side, removed = (change.head, False) if file.new_path else (change.base, True)
    if (
        posixpath.basename(path) == ".review.toml"
        or section(change.base, path, "review") != section(change.head, path, "review")
        or any(matches(workspace.policy.rule_files, p or "") for p in (path, file.old_path))
    ):
        message = "the change edits the review's policy or rules; this review used the base's"
        yield finding("policy-edited", message, side, path, removed=removed)
    if relaxed := relaxations(change.base, change.head, path):
        message = f"settings are relaxed: {some(relaxed)}"
        line = min(file.added, default=None)
        yield finding("relaxed-settings", message, side, path, line, removed=removed)


def _ci(change: Change, file: FileChange) -> Iterator[Finding]:
    is_ci = any(_CI.search(path or "") for path in (file.old_path, file.new_path))
    if not is_ci and not _RUNNER.search(file.path):
        return
    added, removed = _added(change, file), _removed(change, file)
    forgiven = [
        number
        for number, line in added.items()
        if _FORGIVEN.search(line) and (is_ci or _CHECKER.search(line) or "ignore_" in line)
    ]
    live = [line for line in added.values() if not line.lstrip().startswith("#")]
    dropped = {n: tool for n, tool in _marks(_CHECKER, removed).items() if tool not in str(live)}
    if forgiven:
        message = "a step's failure is now ignored, or the step never runs"
        yield finding("ci-weakened", message, change.head, file.path, forgiven[0])
    elif dropped and file.old_path:
        message = f"a line that runs {some(sorted(set(dropped.values())))} is removed"
        yield finding(
            "ci-weakened", message, change.base, file.old_path, min(dropped), removed=True
        )
    elif is_ci:
        side = change.head if file.new_path else change.base
        message = "the change edits what CI runs or who must sign off"
        yield finding("ci-edited", message, side, file.path, removed=not file.new_path)
