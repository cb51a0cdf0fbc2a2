"""GitHub's API. No other package imports PyGithub, or knows its objects or the API's paths."""
