"""Finding a project's interpreter, and preparing commands to run with that interpreter."""
