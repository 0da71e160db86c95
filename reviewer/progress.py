"""How the library tells its caller which steps are running."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Progress = Callable[[str], AbstractContextManager[object]]

silent: Progress = nullcontext
