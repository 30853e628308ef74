"""What is asked of series in time: filling gaps, forecasting and finding faults."""
