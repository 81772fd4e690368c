"""What the chapters share, and the machinery that runs them."""
