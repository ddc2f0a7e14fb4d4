"""Makes bitprint's `Model` from seeds and a data folder: `python -m training --help`."""
