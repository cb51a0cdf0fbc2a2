"""Measures the noise of the base alone, and advises on a suite's settings from it."""
