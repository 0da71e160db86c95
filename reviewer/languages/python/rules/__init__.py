"""What only Python's own syntax tree can tell."""
