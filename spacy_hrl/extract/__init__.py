"""What the `extract` command is made of: read texts, run a job on batches of them, write."""
