"""The sections of the page. Each returns its blocks, and none if it has nothing to show."""
