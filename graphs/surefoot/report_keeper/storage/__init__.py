"""Where records are kept: a folder, or the platform's store."""
