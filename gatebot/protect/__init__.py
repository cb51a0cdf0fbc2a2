"""Which paths are protected, and who approved a change to them."""
