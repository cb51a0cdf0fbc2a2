"""From the file that an arm wrote to its scores."""
