"""What all the projects in one review share on this machine."""

from dataclasses import dataclass, field
from pathlib import Path

from reviewer.execution.process import Processes
from reviewer.execution.sandbox import Sandbox
from reviewer.execution.tree_pool import TreePool
from reviewer.util.cache import Cache


@dataclass(frozen=True)
class Host:
    checkout: Path
    sandbox: Sandbox
    cache: Cache
    processes: Processes
    scratch: Path
    seed: int
    """For hashing and shuffling in every run. Each edit gives a new seed."""
    tree_pool: TreePool = field(init=False)

    def __post_init__(self) -> None:
        pool = TreePool(
            self.scratch, sandboxed=self.sandbox.has_namespaces, use_cache=self.cache.enabled
        )
        object.__setattr__(self, "tree_pool", pool)
