"""The simulation behind `benchmarks.error_rates`. docs/measurements.md describes it."""
