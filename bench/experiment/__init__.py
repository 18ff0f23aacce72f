"""A run: its suite, its plan, its jobs and its record."""
