"""What every layer needs: errors, limits, checked settings and the writing of files."""
