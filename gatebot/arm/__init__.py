"""One arm: its tree, the sandbox that its commands get, and one pass of it over the cases."""
