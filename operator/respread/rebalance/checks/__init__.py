"""The checks that every move has to pass, whichever planner asked for it."""
