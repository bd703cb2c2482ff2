"""What compiled code stands on: numba settings, vector lanes, random streams, sine and cosine."""
