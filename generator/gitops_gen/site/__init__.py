"""Find site files, and load them into validated records."""
