"""Settings as people type them, in a YAML file or after `--set`."""
