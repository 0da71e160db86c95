"""What may be quoted to excuse a finding. Code checks it; a model's say-so is worth nothing."""

import ast
import builtins
import re
from typing import Annotated, Literal

from reviewer.change import Change
from reviewer.change.kinds import is_doc, is_python, is_test
from reviewer.change.outline import enclosing, outline
from reviewer.change.syntax import parse
from reviewer.findings import Finding, Quote
from reviewer.models import Choice, Prose, Reply
from reviewer.session import Session
from reviewer.verify.grounding import locate, span

_SHORTEST = 12  # characters
_NEARBY = 12  # lines


class Ruling(Reply):
    reason: Prose
    """Two or three sentences that a maintainer can check."""
    defence: Annotated[Literal["none", "intended", "illegal-input", "contradicted"], Choice]
    """`contradicted` cannot answer a failure that was reproduced."""
    path: str
    """The file, on the head, that holds the evidence. "" when the defence is `none`."""
    line: int
    quote: str
    """The lines that are the evidence, copied exactly, without line numbers."""


def checked(session: Session, finding: Finding, ruling: Ruling) -> Quote | str:
    """The quote as the file has it, or why it is no evidence."""
    change = session.change
    quote = locate(change.head, ruling.path, ruling.quote, ruling.line, session.mask)
    if quote is None or len("".join(ruling.quote.split())) < _SHORTEST:
        return "its quote is not in the file, or is too short to show anything"
    if quote.path == finding.path and set(span(quote)) <= set(_accused(finding)):
        return "it quotes only the code that the finding is about"
    kind = _kind(change, quote)
    file = change.by_new_path.get(quote.path)
    if ruling.defence == "intended":
        if kind not in ("test", "doc") or not file or file.added.isdisjoint(span(quote)):
            return "its quote is not from a test or a document that this change wrote"
    elif ruling.defence == "illegal-input":
        expects_refusal = kind == "test" and "raises" in quote.text.lower()
        if kind not in ("doc", "contract") and not expects_refusal:
            return "its quote is not a document, a typed signature, a check or a test of one"
    elif finding.evidence == "reproduced":
        return "no quote can show that a reproduced failure does not happen"
    elif kind == "comment":
        return "a comment is only somebody's word"
    if not _subjects(change, finding) & _words_around(change, quote):
        return "its quote is about other code"
    return quote


def _accused(finding: Finding) -> range:
    line = finding.line or 0
    return (
        range(line, line + finding.excerpt.count("\n") + 1) if finding.side == "head" else range(0)
    )


def _kind(change: Change, quote: Quote) -> str:
    if is_doc(quote.path):
        return "doc"
    if all(line.lstrip().startswith("#") for line in quote.text.split("\n") if line.strip()):
        return "comment"
    if is_test(quote.path):
        return "test"
    scopes = outline(change.head.text(quote.path) or "") if is_python(quote.path) else ()
    lines = set(span(quote))
    if any(lines.intersection(scope.docstring) for scope in scopes):
        return "doc"
    is_typed = re.search(r"\w: *\w", quote.text)
    is_signature = is_typed and any(lines.intersection(scope.header) for scope in scopes)
    is_check = re.search(r"^\s*(raise|assert)\b", quote.text, re.MULTILINE)
    return "contract" if is_signature or is_check else "code"


def _subjects(change: Change, finding: Finding) -> set[str]:
    """The names that the finding is about: where it is, and what its test calls."""
    side = change.head if finding.side == "head" else change.base
    scopes = enclosing(side.text(finding.path or "") or "", finding.line or 0)
    names = {scope.name for scope in scopes} or set(re.findall(r"\w{3,}", finding.excerpt))
    module = parse(finding.proof.test) if finding.proof else None
    for node in ast.walk(module) if module else ():
        if isinstance(node, ast.Call):
            names.add(getattr(node.func, "attr", None) or getattr(node.func, "id", ""))
    return names - {"", "raises", "approx", "parametrize", "__init__", *dir(builtins)}


def _words_around(change: Change, quote: Quote) -> set[str]:
    lines = change.head.lines(quote.path)
    scopes = enclosing("\n".join(lines), quote.line) if is_python(quote.path) else []
    functions = [scope.lines for scope in scopes if not scope.is_class]
    around = functions[0] if functions else range(quote.line - _NEARBY, span(quote).stop + _NEARBY)
    text = "\n".join(lines[max(around.start, 1) - 1 : around.stop - 1])
    return set(re.findall(r"\w+", text)) | {scope.name for scope in scopes}
