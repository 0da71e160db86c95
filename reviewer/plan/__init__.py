"""Arguing against a plan before any code is written, and holding the change to it afterwards."""
