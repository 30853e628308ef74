"""A model's CP factors, as people read them."""
