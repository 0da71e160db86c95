"""What a sign-off must say: the template, and the reading of what a person wrote."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from reviewer.util.text import squeeze

_WHAT = "what you read or ran for the report's What to check, and what you saw"
_WHY = "your reason"
_BARE = ("lgtm", "sgtm", "ok", "okay", "yes", "looks good", "looks good to me", "approved")

_COMMIT = re.compile(r"sign(?:ed|ing)?[- ]?off\b(?: on)?:?\s*([0-9a-f]{7,64})\b", re.IGNORECASE)
_CHECKED = re.compile(r"checked\s*:(.*)", re.IGNORECASE)
_ANSWER = re.compile(r"(?:I )?(waive|ack(?:nowledge)?|accept)(?:e?d|s)?\b(.*)", re.IGNORECASE)
_JOINERS = ("and", "the", "finding", "findings")
_LISTED_SINGLY = 20

RESERVED = ("workflows", "policy", "incomplete", "skipped", *_JOINERS)
"""Words that cannot be the id of a finding."""


@dataclass(frozen=True)
class Requirements:
    """What a sign-off on one head has to answer."""

    head: str
    waive: tuple[str, ...] = ()
    acknowledge: tuple[str, ...] = ()
    """Ids of findings, and `workflows` or `policy`."""
    accept: tuple[str, ...] = ()
    """`incomplete` or `skipped`."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """A few words on what each name stands for."""

    def template(self) -> str:
        lines = [f"Sign-off: {self.head}", f"Checked: <{_WHAT}>"]
        for verb, names in self._asked():
            groups = names if len(names) <= _LISTED_SINGLY else [", ".join(names)]
            lines += [f"{verb} {group}: <{_WHY}> {self._label(group)}".strip() for group in groups]
        return "\n".join(lines)

    def unmet(self, text: str, *, must_name_commit: bool) -> list[str]:
        """What the text still lacks, each as an instruction. Empty for a whole sign-off."""
        lines = _own_lines(text)
        lacks = []
        named = named_commits(text)
        # A short id is not enough: another commit can be made to share it.
        if (must_name_commit and self.head not in named) or not all(
            self.head.startswith(commit) for commit in named
        ):
            lacks.append(f"name this commit in full: `Sign-off: {self.head}`")
        if not any(map(_says_something, _checked(lines))):
            lacks.append("say what you checked or ran, on a line that starts with `Checked:`")
        answers: dict[str, set[str]] = {}
        for match in filter(None, map(_ANSWER.match, lines)):
            names, reason = self._split(match[2])
            reason = reason.replace(self._label(names[0]), "") if names else ""
            for name in names if _says_something(reason) else ():
                answers.setdefault(name, set()).add(match[1].lower())
        for verb, asked in self._asked():
            left = [
                f"`{name}`"
                for name in asked
                if not (given := answers.get(name.lower()))
                or (verb == "Waive" and "waive" not in given)
            ]
            if left:
                listed = ", ".join(left[:_LISTED_SINGLY])
                if len(left) > _LISTED_SINGLY:
                    listed += f" and {len(left) - _LISTED_SINGLY} more"
                lacks.append(f"{verb.lower()} {listed}, with a reason")
        return lacks

    def _asked(self) -> list[tuple[str, tuple[str, ...]]]:
        return [("Waive", self.waive), ("Acknowledge", self.acknowledge), ("Accept", self.accept)]

    def _label(self, name: str) -> str:
        # A person pastes this into a review, where it must not become a mention, a link or markup.
        label = squeeze(re.sub(r"[^\w./,'=-]|www\.|GH-", " ", self.labels.get(name, "")))
        return f"({label})" if label else ""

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
    """Whether a comment holds the first lines of the template, and so is meant as a sign-off."""
    return bool(named_commits(text) or _checked(_own_lines(text)))


def named_commits(text: str) -> list[str]:
    return [match[1].lower() for line in _own_lines(text) if (match := _COMMIT.match(line))]


def _checked(lines: list[str]) -> list[str]:
    """The text of each `Checked:` line. After an empty one, the text is on the next line."""
    texts = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if match := _CHECKED.match(line):
            is_field = any(form.match(following) for form in (_ANSWER, _COMMIT, _CHECKED))
            texts.append(match[1].strip() or ("" if is_field else following))
    return texts


def _own_lines(text: str) -> list[str]:
    """What the writer visibly says: nothing hidden, struck out or quoted, and no decoration."""
    text = re.sub(r"<!--.*?(?:-->|\Z)", "", text, flags=re.DOTALL)
    text = re.sub(r"[`*]", "", re.sub(r"~~.*?~~", "", text))
    lines = (re.sub(r"^\s*(?:[-+#]+|\d+\.)?\s*(?:\[[xX]\])?\s*", "", s) for s in text.split("\n"))
    return [line for line in lines if line and not line.startswith(">")]


def _says_something(text: str) -> bool:
    """It has words, and they are more than a placeholder or a bare "LGTM"."""
    text = re.sub(rf"{_WHAT}|{_WHY}|(?<!\S):[\w+-]+:(?!\S)", " ", text, flags=re.IGNORECASE)
    words = " ".join(re.findall(r"[^\W\d_]+", text.lower()))
    return bool(words) and words not in _BARE
