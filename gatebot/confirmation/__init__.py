"""Repeating a gain on the holdout, and the ledger that records every attempt."""
