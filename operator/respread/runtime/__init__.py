"""What every controller runs on: the process, election, queues, the write permit, metrics."""
