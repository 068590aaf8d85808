"""One module for each format that posts and pages come in. Each turns its bytes into thresher's records."""
