"""Speed and accuracy, measured beside peers. `python -m benchmarks --help` lists the parts."""
