"""What the fork server of `forking.py` imports once, so that no command has to."""

import gc
import sys
from importlib import import_module

GRAPHS = [f"surefoot.{name}.graph" for name in ("react_reliable", "report_keeper", "supervisor")]
OTHERS = [
    "openai.resources.chat",
    "pytest",  # `multiprocessing` makes each child import the parent's main module
    "surefoot.cli.assistants.apply",
    "surefoot.cli.chat.start",
    "surefoot.cli.doctor.live",
    "surefoot.cli.reports_transfer",
    "surefoot.cli.threads.local",
    "surefoot.cli.threads.remote",
    "surefoot.cli.trace.show",
    "tests.cli.forking",
]

for name in GRAPHS + OTHERS:
    import_module(name)
for name in GRAPHS:
    del sys.modules[name]  # a graph reads the environment as it is built, so each command builds it
gc.freeze()
