"""The deployment's environment: the variables that we read, and keeping its keys out of text."""

from surefoot.environment.variables import (
    PROVIDER_VARIABLES,
    Environment,
    checkpoint_mode,
    clients_version,
    configured_providers,
    expand_variables,
    own_prices,
    provider_of,
    read_environment,
    record_days,
    without_own_variables,
)

__all__ = [
    "PROVIDER_VARIABLES",
    "Environment",
    "checkpoint_mode",
    "clients_version",
    "configured_providers",
    "expand_variables",
    "own_prices",
    "provider_of",
    "read_environment",
    "record_days",
    "without_own_variables",
]
