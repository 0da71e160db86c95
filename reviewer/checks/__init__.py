"""Lint, types, tests, security and the policy's own checks. Each reports only what is new."""
