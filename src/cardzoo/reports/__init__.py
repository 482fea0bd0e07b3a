"""Figures as text, LaTeX, pictures and JSON."""
