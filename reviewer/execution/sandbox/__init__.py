"""The sandbox: the first of this system's back ends that passes its self-test."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass

from reviewer.execution.sandbox.bubblewrap import APPARMOR_REMEDY, Bubblewrap
from reviewer.execution.sandbox.confinement import BackEnd
from reviewer.execution.sandbox.landlock import Landlock
from reviewer.execution.sandbox.seatbelt import Seatbelt
from reviewer.execution.sandbox.self_test import flaw_of

BACK_ENDS: dict[str, Callable[[], BackEnd]] = (
    {"Seatbelt": Seatbelt}
    if sys.platform == "darwin"
    else {"bubblewrap": Bubblewrap, "Landlock": Landlock}
)


@dataclass(frozen=True)
class Sandbox:
    back_end: BackEnd | None
    why_not: str = ""
    """Why each back end before this one, or every one, is not in use."""

    def __bool__(self) -> bool:
        return self.back_end is not None

    def __str__(self) -> str:
        name = self.back_end.name if self.back_end else "none"
        return f"{name} ({self.why_not})" if self.why_not else name

    @property
    def has_namespaces(self) -> bool:
        return self.back_end is not None and self.back_end.has_namespaces

    @property
    def remedy(self) -> str:
        """For a bubblewrap that is refused its namespaces, as on Ubuntu 24.04."""
        is_refused = any(sign in self.why_not for sign in ("uid map", "RTM_NEWADDR", "namespace"))
        return APPARMOR_REMEDY if is_refused else ""

    @classmethod
    def find(cls) -> "Sandbox":
        flaws: list[str] = []
        for name, make in BACK_ENDS.items():
            try:
                if not (flaw := flaw_of(back_end := make())):
                    return cls(back_end, "; ".join(flaws))
            except (OSError, subprocess.TimeoutExpired) as error:
                flaw = str(error)
            flaws.append(f"{name}: {flaw}")
        return cls(None, "; ".join(flaws))
