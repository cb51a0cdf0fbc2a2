"""Deciding whether a past pass is still valid."""
