"""One run: its config, its folder, and the loop round a learner."""
