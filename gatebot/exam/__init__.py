"""The cases that every arm is run on: where they come from, how they are split, and the one loader."""
