"""The public envs, each a thin shell round an `Engine`."""
