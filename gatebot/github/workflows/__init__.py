"""The workflows that `gatebot init` writes."""
