"""The methods. They see node indices, never the ids of users."""
