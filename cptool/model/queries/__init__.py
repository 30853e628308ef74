"""Asking a model: predicting, filling gaps and recommending."""
