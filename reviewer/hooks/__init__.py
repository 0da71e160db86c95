"""Hooks for coding agents: review each turn before the agent may stop."""

AGENT_NAMES = ("claude-code", "codex", "gemini", "cursor", "copilot")
