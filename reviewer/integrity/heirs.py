"""What became of a check that now fails. Only a run can excuse it; anything else hides it.

An heir is a check in the head's tests that runs, passes, and demands no less. To stand for a new
expectation it must also not pass on the base's code: a check that holds for both the old behaviour
and the new has only stopped looking.
"""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import chain

from reviewer.change import Snapshot
from reviewer.integrity.assertions import BROAD_ERRORS
from reviewer.integrity.harness import Harness
from reviewer.integrity.runs import Seen
from reviewer.integrity.selection import function_of, name_of, nearby_edits, parts, successors
from reviewer.integrity.surface import Surface
from reviewer.integrity.syntax import words
from reviewer.integrity.trials import Trials

_MISMATCH = re.compile(r"AssertionError|Failed|DocTestFailure")
_NOT_RAISED = re.compile(r"DID NOT RAISE| not raised")
_NOT_WARNED = re.compile(r"DID NOT WARN|Warning not triggered")
_TRACEBACK = re.compile(r"traceback|format_(exc|tb)|__(cause|context|suppress_context)__")
_RIGS = re.compile(r"\bpatch\b|setattr|Mock|\bexcept\b|suppress|^\s*(?!self\.)\w+\.[\w.]+ = ")


@dataclass(frozen=True)
class Fate:
    rule: str
    """Empty when nothing excuses the failure."""
    broke: Seen
    heir: Seen | None = None
    name: str = ""
    """The part of the code that is gone."""


class Heirs:
    def __init__(self, harness: Harness, surface: Surface, trials: Trials) -> None:
        self._harness, self._surface, self._trials = harness, surface, trials
        self._taken: set[object] = set()

    def fate(self, broke: Seen) -> Fate:
        if name := self._removed_name(broke):
            return Fate("feature-removed", broke, name=name)
        if broke.check and _MISMATCH.match(broke.error):
            rule, heir = self._heir(broke, broke)
        else:
            rule, heir = self._heirs_of_all(broke)
        if not rule and (heir := self._replacement(broke) or self._pinned_elsewhere(broke)):
            rule = "expectation-changed"
        if not rule and self._only_the_traceback(broke):
            rule = "traceback-unchecked"
        if not rule and (name := self._removed_parameter(broke)):
            return Fate("feature-removed", broke, name=name)
        if not rule and (option := self._removed_option(broke)):
            return Fate("option-removed", broke, name=option)
        return Fate(rule, broke, heir)

    def _removed_parameter(self, broke: Seen) -> str:
        call = re.search(r"(\w+)\(\) takes .* positional argument", broke.error)
        return self._surface.shortened.get(call[1], "") if call else ""

    def _removed_option(self, broke: Seen) -> str:
        """Something without a name of its own: a word that the code knew, or a warning."""
        if _NOT_WARNED.search(broke.error) and self._surface.warns_less:
            return "this warning"
        subject = broke.filled(broke.check.subject) if broke.check else ""
        given = " ".join([*broke.inputs, subject])
        options = [word for word in self._surface.options if f"'{word}'" in given]
        return f"'{min(options)}'" if options and not self._still_asked(broke) else ""

    def _removed_name(self, broke: Seen) -> str:
        gone = {name for name, heir in self._surface.keywords.items() if not heir}
        if (keyword := re.search(r"keyword argument '(\w+)'", broke.error)) and keyword[1] in gone:
            return keyword[1]
        used = set(re.findall(r"hasattr\(.*?['\"](\w+)", broke.check.text if broke.check else ""))
        if self._trials.is_misfit(broke):
            used |= words(" ".join(re.findall(r"'([\w.]+)'", broke.error)))
        if broke.frames and not _MISMATCH.match(broke.error):
            path, line = broke.frames[0]
            text = "".join(self._harness.change.base.lines(path)[line - 1 : line])
            used |= words(text) & self._surface.top_level
        return min(used & self._surface.removed, default="")

    def _heirs_of_all(self, broke: Seen) -> tuple[str, Seen | None]:
        """For a test that stopped early: each check that it never completed needs an heir."""
        for new in self._trials.passes:
            if new.check and new.check.kind == "raises" and _same_call(broke, new):
                exact = not words(new.expected) & BROAD_ERRORS
                if exact and self._trials.is_pinned(new):
                    return "expectation-changed", new
            if _gains_a_field(broke, new) and self._is_as_strong(new, broke):
                return "expectation-changed", new
        if not self._trials.candidates:
            return "", None
        done = self._trials.old.passes.keys() | {
            s.key for s in self._trials.old.breaks.get(broke.test, ())
        }
        owed = [
            seen
            for seen in self._trials.old_on_base.passes.values()
            if seen.test == broke.test and (seen.key not in done or seen.key == broke.key)
        ]
        fates = [self._heir(seen, broke) for seen in owed if seen.check]
        order = ["", "expectation-changed", "api-followed"]
        return min(fates, key=lambda f: order.index(f[0])) if fates else self._unchecked(broke)

    def _unchecked(self, broke: Seen) -> tuple[str, Seen | None]:
        """For a test whose checks we cannot see, such as a doctest: it is judged as a whole."""
        heirs = {test for test in self._trials.candidates if name_of(test) == name_of(broke.test)}
        if heirs and self._trials.is_misfit(broke):
            return "api-followed", None
        pinned = heirs and heirs & set(map(function_of, self._trials.new_on_base.run.failed))
        return "expectation-changed" if pinned and not any(map(self._rigs, heirs)) else "", None

    def _heir(self, old: Seen, broke: Seen) -> tuple[str, Seen | None]:
        assert old.check
        misfit = self._trials.is_misfit(broke)
        strong = [new for new in self._trials.passes if self._is_as_strong(new, old)]
        strong.sort(key=lambda new: (new.test != old.test, new.expected != old.expected))
        for new in strong:
            same_input = _same_call(old, new) if old is broke else self._alike(old, new)
            if same_input and (rule := self._for_same_input(old, new, broke)):
                return rule, new
        for new in strong:
            is_spoken_for = any(_same_call(seen, new) for seen in self._trials.old.seen)
            mark = new.key, old.path, old.line
            if name_of(new.test) != name_of(old.test) or mark in self._taken or is_spoken_for:
                continue
            if self._trials.is_pinned(new):
                self._taken.add(mark)
                reordered = sorted(new.inputs) == sorted(old.inputs)
                reordered &= misfit or (bool(old.inputs) and new.function == old.function)
                followed = new.expected == old.expected and reordered
                return "api-followed" if followed else "expectation-changed", new
        return "", None

    def _for_same_input(self, old: Seen, new: Seen, broke: Seen) -> str:
        assert old.check and new.check
        if new.check.tolerance > old.check.tolerance and old.expected in new.expected:
            return "expectation-changed"
        if new.expected != old.expected or new.check.kind != old.check.kind:
            return "expectation-changed" if self._trials.is_pinned(new) else ""
        if self._trials.is_misfit(broke):
            return "api-followed"
        if new.check.subject != old.check.subject:
            if new.check.bare_subject == old.check.bare_subject:
                return "api-followed"
            if self._trials.is_pinned(new):
                return "expectation-changed" if self._trials.mismatches(new) else "api-followed"
        elif not _MISMATCH.match(broke.error):
            # It crashed. Patching something that the base lacks provides for a new dependency.
            return (
                "expectation-changed"
                if not self._rigs(new.test) or self._trials.is_pinned(new)
                else ""
            )
        elif self._trials.mismatches(new):
            # The check reads the same: the edit is to its set-up, or to a stored expectation.
            return "" if self._rigs(new.test) else "expectation-changed"
        return ""

    def _replacement(self, broke: Seen) -> Seen | None:
        """A new test, with inputs of its own, that sees the same change from the other side."""
        if not broke.check:
            return None
        in_its_place = successors(self._harness, broke.test)
        unraised = words(broke.expected) if _NOT_RAISED.search(broke.error) else set()
        for new in self._trials.passes:
            is_in_place = function_of(new.test) in in_its_place
            if (is_in_place or unraised) and self._is_as_strong(new, broke):
                real = (
                    s for s in self._trials.differences(new.test) if s.function == broke.function
                )
                if any(is_in_place or seen.error.partition(":")[0] in unraised for seen in real):
                    return new
        return None

    def _only_the_traceback(self, broke: Seen) -> bool:
        """Whether the check was on how an error came about, and the error is still checked."""
        if not broke.check or not _TRACEBACK.search(broke.check.subject):
            return False
        raising = (new for new in self._trials.passes if new.check and new.check.kind == "raises")
        return any(new.function == broke.function for new in raising)

    def _pinned_elsewhere(self, broke: Seen) -> Seen | None:
        """A new check on the same function's behaviour, beside a test that only got new inputs."""
        before = [
            seen for seen in self._trials.old.seen if name_of(seen.test) == name_of(broke.test)
        ]
        after = [seen for seen in self._trials.passes if name_of(seen.test) == name_of(broke.test)]
        kept = [new for new in after if not broke.check or self._is_as_strong(new, broke)]
        if not kept or len(after) < len(before) or self._still_asked(broke):
            return None
        if self._rigs(kept[0].test):
            return None
        for new in self._trials.passes:
            exact = new.check and new.check.kind != "loose" and not new.check.lossy
            if new.function == broke.function and exact and self._trials.mismatches(new):
                return new
        return None

    def _still_asked(self, broke: Seen) -> bool:
        """Whether the head's version of the test still makes the call that went wrong."""
        passes = (seen for seen in self._trials.passes if name_of(seen.test) == name_of(broke.test))
        return any(_same_call(broke, seen) for seen in passes)

    def _is_as_strong(self, new: Seen, old: Seen) -> bool:
        assert old.check and new.check
        called = set(re.findall(r"\b([a-z_]\w*)\(", new.check.expected)) - words(old.check.expected)
        is_computed = bool(called & self._surface.functions)
        runs_the_code = bool(new.function) or not old.function
        return runs_the_code and not is_computed and not new.check.demands_less_than(old.check)

    def _rigs(self, test: str) -> bool:
        """Whether a test of the head gains a mock, a patch or a handler that could make it pass."""
        change = self._harness.change
        path, _, name = function_of(test).partition("::")

        def rigs(side: Snapshot, file: str | None) -> int:
            pieces = parts(side, file)
            texts = [*pieces.tests.get(name, ()), *chain(*pieces.support.values())]
            return sum(bool(_RIGS.search(line)) for line in "\n".join(texts).split("\n"))

        files = nearby_edits(self._harness, path)
        return sum(rigs(change.head, f) - rigs(change.base, change.old_path(f)) for f in files) > 0

    def _alike(self, old: Seen, new: Seen) -> bool:
        """The same values through another interface, which may take more of them or fewer."""
        same_test = name_of(old.test) == name_of(new.test)
        is_gone = old.function in self._surface.missing
        is_kin = new.function == old.function or (is_gone and new.function in self._surface.added)
        if not same_test and not is_kin:
            return False
        one, other = Counter(old.inputs), Counter(new.inputs)
        if one and other:
            return one <= other or other <= one
        return same_test or _same_call(old, new)


def _gains_a_field(broke: Seen, new: Seen) -> bool:
    """Whether a check now passes the same data, with the key or attribute that the code missed."""
    lacked = re.match(r"(?:KeyError: |AttributeError: .* attribute )('\w+')$", broke.error)
    if not lacked or not broke.check or name_of(broke.test) != name_of(new.test):
        return False
    is_given = lacked[1] in new.inputs or broke.error.startswith("Attribute")
    is_given &= Counter(broke.inputs) < Counter(new.inputs)
    return is_given and (new.function, new.expected) == (broke.function, broke.expected)


def _same_call(old: Seen, new: Seen) -> bool:
    if old.function and new.function:
        return (old.function, old.inputs) == (new.function, new.inputs)
    if not (old.check and new.check):
        return False
    return old.filled(old.check.bare_subject) == new.filled(new.check.bare_subject)
