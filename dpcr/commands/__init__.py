"""What `dpcr compare` and `dpcr predict` do between their arguments and their output."""
