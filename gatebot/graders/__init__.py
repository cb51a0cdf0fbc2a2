"""Graders, which turn an arm's work into scores. Each is behind one protocol, and in one table."""
