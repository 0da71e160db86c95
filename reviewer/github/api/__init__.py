"""Talking to GitHub: its API, a workflow's event, and fetching commits."""
