"""Landlock with seccomp, for a Linux that refuses namespaces. `enter_landlock.py` applies both."""

import json
from dataclasses import dataclass
from pathlib import Path

from reviewer.execution.helpers import helper
from reviewer.execution.sandbox.confinement import SYSTEM, Confinement

_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/shm")
_TERMINALS = ("/dev/ptmx", "/dev/pts")


@dataclass(frozen=True)
class Landlock:
    newest_abi: int = 6
    """No right of a later version is asked for."""
    name, has_namespaces = "Landlock with seccomp", False

    def wrap(self, confinement: Confinement) -> list[str]:
        devices = [*_DEVICES, *(() if confinement.is_models_code else _TERMINALS)]
        rules = {
            "abi": self.newest_abi,
            "read": confinement.readable_in_place([*SYSTEM, "/proc"]),
            "write": [*confinement.writable_in_place(), *map(Path, devices)],
            "ports": None if confinement.network else list(confinement.ports),
        }
        return helper("enter_landlock", json.dumps(rules, default=str))
