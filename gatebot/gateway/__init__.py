"""The gateway: gatebot's proxy to a model's API, and the one way out of a pass's sandbox."""
