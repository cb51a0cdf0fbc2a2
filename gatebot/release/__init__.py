"""Creating, signing and verifying release artifacts."""
