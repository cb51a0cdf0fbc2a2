"""GitHub's API. No other package imports PyGithub."""
