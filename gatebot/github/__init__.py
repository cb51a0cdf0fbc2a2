"""The pipeline as the jobs of a GitHub workflow. It gathers facts: `policy` and `judge` decide."""
