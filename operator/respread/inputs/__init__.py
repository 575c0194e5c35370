"""What `audit` and `plan` read: a live cluster, or files."""
