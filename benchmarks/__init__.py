"""Speed and memory measurements. Run `python -m benchmarks.speed` in the project folder."""
