"""The report step, in the workflow's last job: get the verdict, publish it, and sign it if there is a key."""
