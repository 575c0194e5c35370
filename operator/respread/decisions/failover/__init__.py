"""Mark on a timer, release on proof."""
