"""Private: run folders and the xarray store built from them."""
