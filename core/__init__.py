"""Records, protocols, errors and text handling that every other layer shares."""
