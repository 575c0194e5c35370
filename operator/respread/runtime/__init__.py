"""What every controller runs on: the process, election, queues, the write guard, metrics."""
