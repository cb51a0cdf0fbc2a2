"""Names a folder by its digest, freezes a live store, and keeps verified copies of snapshots."""
