"""All that is particular to Python. The rest of Demur sees only `language.Python`."""
