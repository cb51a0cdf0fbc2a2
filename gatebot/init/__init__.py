"""`gatebot init`: writes gatebot.toml and the workflows into a repository."""
