"""The browser table of `cardzoo play`."""
