"""What a sign-off must say: the template, and the reading of what a person wrote."""

import re
from dataclasses import dataclass

_WHAT = "what you read or ran, and what you saw"
_WHY = "your reason"
_PLACEHOLDER = re.compile(rf"(?:^|\W\s+|<)(?:{_WHAT}|{_WHY})\W*$", re.IGNORECASE | re.MULTILINE)

_COMMIT = re.compile(r"sign(?:ed|ing)?[- ]?off\b(?: on)?:?\s*([0-9a-f]{7,64})\b", re.IGNORECASE)
_ANSWER = re.compile(r"(?:I )?(waive|ack(?:nowledge)?|accept)(?:e?d|s)?\b(.*)", re.IGNORECASE)
_VERBS = (
    "checked|ran|read|tested|tried|verified|reviewed|traced|reproduced|compared|confirmed"
    "|exercised|inspected|stepped|walked|looked|built|measured|executed|examined|validated|re-?ran"
    "|went (?:through|over)|(?:tests?|commands?) run|after (?:running|testing|reading|checking)"
)
# The verb must open a clause, which leaves out "not tested" and "please read".
_STATEMENT = re.compile(
    r"(?:^|[.,;:!] +|\b(?:(?:I|we)(?:'ve| have)?|and) +)"
    rf"(?:(?:also|just|then|already|(?!(?:hard|bare|scarce)ly)\w+ly) +)*(?:double-)?(?:{_VERBS})\b",
    re.IGNORECASE | re.MULTILINE,
)
# A clause that thanks the author, or says that nothing was done, is no account of a check.
_ASIDE = re.compile(
    r"(?:^|[.,;:!(])\s*(?:(?:but|and|so|I|we|just) +)*"
    r"(?:thank|cheers|trust|assum|skipp|(?:did|do|have|could)(?:n't| not)|not yet|no time)"
    r"[^.,;!\n]*",
    re.IGNORECASE | re.MULTILINE,
)
_PRAISE = "lgtm|sgtm|approved?|approving|looks? (?:good|fine|great|ok)|ship it"
_SAYS_NOTHING = re.compile(
    rf"\b(?:{_VERBS}|{_PRAISE}|an?|the|this|that|it|its|is|are|was|to|me|i|we|ve|have|and|at|of|on"
    r"|for|so|very|really|all|every(?:thing)?|no(?:thing|ne)?|not|yes|ok(?:ay)?|good|fine|great"
    r"|nice|awesome|perfect|thanks?|you|work|works|job|well|done|seems?|code|changes?|diff|pr|stuff"
    r"|things?|over|through|merg(?:e|ing)|ready|todo|tbd|reasons?|because|review|finding|whatever"
    r"|looks?|correct|right|clean|solid|excellent|reasonable|makes sense|working|overall|here|now"
    r"|team|issues?|problems?|concerns?|comments?|objections?|found|needed|any(?:thing)?|from"
    r"|carefully|thoroughly|twice|my|side|end)\b"
    r"|:\w+:|@[\w-]+|[\W\d_]",
    re.IGNORECASE,
)
_JOINERS = ("and", "the", "finding", "findings")
_LEAST_LETTERS = 5
_LISTED_SINGLY = 20

RESERVED = ("workflows", "policy", "incomplete", *_JOINERS)
"""Words that cannot be the id of a finding."""


@dataclass(frozen=True)
class Demands:
    """What a sign-off on one head has to answer."""

    head: str
    waive: tuple[str, ...] = ()
    acknowledge: tuple[str, ...] = ()
    """Ids of findings, and `workflows` or `policy`."""
    incomplete: bool = False

    def template(self) -> str:
        lines = [f"Sign-off: {self.head}", f"Checked: <{_WHAT}>"]
        for verb, names in self._asked():
            groups = names if len(names) <= _LISTED_SINGLY else [", ".join(names)]
            lines += [f"{verb} {group}: <{_WHY}>" for group in groups]
        return "\n".join(lines)

    def unmet(self, text: str, *, must_name_commit: bool) -> list[str]:
        """What the text still lacks, each as an instruction. Empty for a whole sign-off."""
        lines = _own_lines(text)
        lacks = []
        named = named_commits(text)
        # A short id is not enough for a comment: another commit can be made to share it.
        if (must_name_commit and self.head not in named) or not all(
            self.head.startswith(commit) for commit in named
        ):
            lacks.append(f"name this commit in full: `Sign-off: {self.head}`")
        answers: dict[str, set[str]] = {}
        prose = []
        for line in lines:
            if match := _ANSWER.match(line):
                names, reason = self._split(match[2])
                for name in names if _says_something(reason) else ():
                    answers.setdefault(name, set()).add(match[1].lower())
            else:
                prose.append(_COMMIT.sub("", line))
        statement = "\n".join(prose)
        start = _STATEMENT.search(statement)
        if not (start and _says_something(_ASIDE.sub(" ", statement[start.end() :]))):
            lacks.append("say what you checked or ran, on a line that starts with `Checked:`")
        for verb, asked in self._asked():
            left = [
                f"`{name}`"
                for name in asked
                if not (given := answers.get(name.lower()))
                or (verb == "Waive" and "waive" not in given)
            ]
            if left:
                more = f" and {len(left) - _LISTED_SINGLY} more" * (len(left) > _LISTED_SINGLY)
                listed = ", ".join(left[:_LISTED_SINGLY]) + more
                lacks.append(f"{verb.lower()} {listed}, with a reason")
        return lacks

    def _asked(self) -> list[tuple[str, tuple[str, ...]]]:
        accept = ("incomplete",) if self.incomplete else ()
        return [("Waive", self.waive), ("Acknowledge", self.acknowledge), ("Accept", accept)]

    def _split(self, rest: str) -> tuple[list[str], str]:
        """The names at the start of an answer, and the reason that follows them."""
        known = {name.lower() for _, names in self._asked() for name in names}
        names: list[str] = []
        for word in re.finditer(r"\w(?:[\w.-]*\w)?", rest):
            name = word[0].lower()
            if name not in known and name not in RESERVED and not re.fullmatch("[0-9a-f]{8}", name):
                return names, rest[word.start() :]
            names.append(name)
            if rest[word.end() :].lstrip().startswith(":"):
                return names, rest[word.end() :]
        return names, ""


def is_attempt(text: str) -> bool:
    """Whether a comment was meant as a sign-off, and so deserves an answer."""
    lines = _own_lines(text)
    praise = bool(lines) and re.match(rf"(?:{_PRAISE})\b", lines[0], re.IGNORECASE)
    return bool(praise) or bool(named_commits(text))


def named_commits(text: str) -> list[str]:
    return [match[1].lower() for line in _own_lines(text) if (match := _COMMIT.match(line))]


def _own_lines(text: str) -> list[str]:
    """What the writer visibly says: nothing hidden, struck out or quoted, and no decoration."""
    text = re.sub(r"<!--.*?(?:-->|\Z)", "", text, flags=re.DOTALL)
    text = re.sub(r"[`*]", "", re.sub(r"~~.*?~~", "", text)).replace("\u2019", "'")
    lines = (re.sub(r"^\s*(?:[-+#]+|\d+\.)?\s*(?:\[[xX]\])?\s*", "", s) for s in text.split("\n"))
    return [line for line in lines if line and not line.startswith(">")]


def _says_something(text: str) -> bool:
    letters = _SAYS_NOTHING.sub("", text)
    varied = len(letters) >= _LEAST_LETTERS and len(set(letters.lower())) > 2
    return varied and not _PLACEHOLDER.search(text)
