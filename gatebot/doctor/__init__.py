"""`gatebot doctor`: checks that a repository is set up so that the gate cannot be avoided."""
