"""Plans and plays tournaments, and sums them up."""
