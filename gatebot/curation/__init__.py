"""Grows the exam: cases from reviewed records, panels, and tasks mined from history."""
