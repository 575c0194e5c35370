"""Lists and watches into the snapshot, and whether it is current."""
