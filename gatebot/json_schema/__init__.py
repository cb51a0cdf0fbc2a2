"""Holding JSON files to JSON Schemas."""
