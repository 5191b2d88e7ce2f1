"""One file for each policy, with its options, its state and its hooks. `options.py` lists them."""
