"""The local loop: `try` keeps or discards one step, and `history` shows what a branch of steps added up to."""
