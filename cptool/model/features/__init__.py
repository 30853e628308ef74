"""What is known of ids besides their entries, and placing nodes by it."""
