"""What long series add to bscp-time: seasons, and a level and trend of their own."""
