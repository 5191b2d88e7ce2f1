"""These need a package index, so they run under `make test-install` alone, which names Pythons."""

import os

collect_ignore_glob = [] if os.environ.get("SUREFOOT_TEST_PYTHONS") else ["test_*.py"]
