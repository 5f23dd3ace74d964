"""The output on disk: its lock, how it differs from a build, and how it is written."""
