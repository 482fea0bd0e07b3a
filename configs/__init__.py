"""A tuned TOML file for each game and algorithm, as `<game>/<algorithm>.toml`."""
