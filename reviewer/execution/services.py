"""`[[tests.services]]`: the throwaway servers of one run."""

import json
import re
import socket
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from reviewer.errors import StepError
from reviewer.execution.helpers import helper
from reviewer.execution.trees import Tree
from reviewer.policy.schema import Service
from reviewer.util.text import decode, trim


class Services:
    def __init__(self, services: Sequence[Service], tree: Tree, python: Path | None) -> None:
        self._tree, self._filled = tree, list[dict[str, Any]]()
        self.variables: dict[str, str] = {}
        with ExitStack() as held:  # so that no two get the same port
            servers = (held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in services)
            self.ports = [server.getsockname()[1] for server in servers]
        for number, (service, port) in enumerate(zip(services, self.ports, strict=True)):
            folder = tree.io / f"service-{number}"
            values = {"port": port, "dir": folder, "python": python or sys.executable}
            self.variables |= {name: _fill(text, values) for name, text in service.env.items()}
            self._filled.append(
                {
                    **values,
                    "name": service.name,
                    "command": [_fill(word, values) for word in service.command],
                    "ready": [_fill(word, values) for word in service.ready],
                    "log": folder.with_suffix(".log"),
                    "failure": folder.with_suffix(".failure"),
                }
            )

    @property
    def words(self) -> list[str]:
        """What goes before the command."""
        return helper("with_services", json.dumps(self._filled, default=str)) if self.ports else []

    def raise_if_failed(self) -> None:
        for service in self._filled:
            if failure := self._tree.read(service["failure"]):
                log = trim(decode(self._tree.read(service["log"]) or b"").strip(), 3000)
                cause = f"the service {service['name']} {decode(failure)}\n{log}"
                raise StepError(cause, "correct its [[tests.services]] entry in the policy")


def _fill(text: str, values: dict[str, object]) -> str:
    """Other braces stay, since they may be a shell's or JSON's."""
    return re.sub(r"\{(port|dir|python)\}", lambda name: str(values[name[1]]), text)
