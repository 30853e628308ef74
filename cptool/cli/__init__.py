"""The commands. Only this package prints, and it imports the rest late to start quickly."""
