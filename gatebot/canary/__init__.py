"""Checks each night that the default branch still scores as it did when it was calibrated."""
