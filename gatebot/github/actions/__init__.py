"""The Actions runner: its environment, the event, other jobs' outputs and artifacts, and the checkout."""
