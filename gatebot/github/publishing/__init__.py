"""What a pull request's statuses and comments should say. The report, relay and freshness steps share it."""
