"""Writing tables and prepared entry lists."""
