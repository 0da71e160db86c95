"""Python's linters and type checkers."""
