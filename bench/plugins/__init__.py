"""What a plugin is, and how it is found, loaded and hashed."""
