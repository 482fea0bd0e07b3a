"""The learners, with their networks and optimisers."""
