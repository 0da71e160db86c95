"""Running tests, in any language. `TestMatrix` is the only way in."""

from reviewer.testing.ids import TestId
from reviewer.testing.matrix import TestMatrix
from reviewer.testing.results import TestResult, TestRun
from reviewer.testing.runner import RunOptions, Shard

__all__ = ["RunOptions", "Shard", "TestId", "TestMatrix", "TestResult", "TestRun"]
