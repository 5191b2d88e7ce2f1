"""The same faults, over HTTP, against Surefoot and five peers: `python -m benchmarks.faults`."""
