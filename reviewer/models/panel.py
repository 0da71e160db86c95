"""The models of one review, and the budget, cache and transcript that they share."""

import json
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Self

from reviewer.execution.process import Processes
from reviewer.models.budget import Budget
from reviewer.models.choice import fallbacks
from reviewer.models.model import Clients, Model
from reviewer.models.providers import ModelId
from reviewer.policy.schema import Reviewer
from reviewer.util.cache import Cache, cache_folder
from reviewer.util.masking import Masker


class Panel:
    def __init__(
        self,
        ids: Sequence[ModelId],
        settings: Reviewer,
        cache: Cache,
        mask: Masker,
        *,
        authors: Sequence[str] | None = None,
        clients: Clients | None = None,
    ) -> None:
        """With `authors`, which may be empty, a model that refuses can be replaced by another."""
        self.authors = authors or ()
        self.settings = settings
        self.cache = cache
        self.mask = mask
        """Applied to everything that a model is sent."""
        self.budget = Budget(settings)
        self.clients = clients or Clients(settings)
        self.models = [Model(name, self) for name in ids]
        self._processes: list[Processes] = []
        self._may_fall_back = authors is not None and settings.fallback
        self._notes: set[str] = set()
        self._used_tools: dict[str, bool] = {}
        stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}"
        self.folder = cache_folder("transcripts") / stamp
        self._writing = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        # After Ctrl-C, the threads that are still running must not go on spending.
        self.budget.close()
        for processes in self._processes:
            processes.stop(strays=False)

    def new_processes(self) -> Processes:
        """For one run of an agent program. They end with the panel at the latest."""
        self._processes.append(processes := Processes())
        return processes

    def fallbacks(self, model: Model) -> list[Model]:
        others = fallbacks(model.id, self.authors) if self._may_fall_back else []
        members = {member.id for member in self.models}
        return [Model(other, self) for other in others if other not in members]

    def note(self, sentence: str) -> None:
        self._notes.add(sentence)

    def count_tool_use(self, model: Model, used: bool) -> None:
        """For each answer that `model` gave with tools on offer."""
        with self._writing:
            self._used_tools[model.name] = used or self._used_tools.get(model.name, False)

    @property
    def notes(self) -> set[str]:
        unused = (name for name, used in self._used_tools.items() if not used)
        return self._notes | {
            f"{name} called no tool, so it saw only what it was sent." for name in unused
        }

    @property
    def transcript(self) -> Path | None:
        path = self.folder / "transcript.jsonl"
        return path if path.exists() else None

    def record(self, **entry: object) -> None:
        """Append to the transcript at once, so that the entry survives a crash."""
        with self._writing, suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            with (self.folder / "transcript.jsonl").open("a", encoding="utf-8") as file:
                file.write(json.dumps(entry) + "\n")
