"""Asking for a fix for each reproduced finding, and proving the fix."""
