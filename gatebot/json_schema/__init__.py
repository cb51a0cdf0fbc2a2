"""Checks JSON files against JSON Schemas."""
