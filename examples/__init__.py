"""The examples, shipped as `reviewer.examples`."""
