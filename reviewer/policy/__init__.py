"""What a team may set, and where it is read from."""

from reviewer.policy.load import PRESETS, load_policy
from reviewer.policy.schema import Policy

__all__ = ["PRESETS", "Policy", "load_policy"]
