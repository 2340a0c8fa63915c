"""The one way in for table files and frames, and the way out for decided rows."""
