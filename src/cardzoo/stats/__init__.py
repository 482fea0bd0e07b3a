"""From seatings and points to margins, intervals and ratings."""
