"""Drafts tasks from a repository's history, which is read and never checked out or run."""
