"""pytest, unittest and Django's `test` command."""
