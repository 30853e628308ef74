"""How a reading comes from a method's score: its likelihood, its transform and its scale."""
