"""Asking a model: adapters, the choice of reviewer, budgets, caching and transcripts."""

from reviewer.models.conversation import Conversation, Tool
from reviewer.models.model import Model, Panel
from reviewer.models.replies import Choice, Confidence, Prose, Reply
from reviewer.models.templates import prompt

__all__ = [
    "Choice",
    "Confidence",
    "Conversation",
    "Model",
    "Panel",
    "Prose",
    "Reply",
    "Tool",
    "prompt",
]
