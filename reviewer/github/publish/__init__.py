"""Showing a report on its pull request."""
