"""Running a project's linters and type checkers as the project does. A language lists its tools."""
