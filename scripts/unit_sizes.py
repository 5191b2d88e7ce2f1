"""Write `surefoot/quantities/sizes.py` from Pint's definitions of our units.

Importing Pint and loading its registry takes over half a second and reads files. Doing that here
keeps it out of every command's start and off the server's event loop.
"""

from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

import pint

from surefoot.quantities import sizes
from surefoot.quantities.units import CONVERTIBLE, UNITS

TEMPLATE = '''\
"""Conversion factors from Pint. `scripts/unit_sizes.py` writes this file, so do not edit it."""

from decimal import Decimal

# This is the size of each unit in SI base units.
SIZES = {{
{sizes}}}
# This is where each temperature scale has its zero, in kelvins.
ZEROS = {{
{zeros}}}
'''


def module_text() -> str:
    registry: Any = pint.UnitRegistry(non_int_type=Fraction)
    registry.define("jin = 500 * gram")  # Pint lacks the Chinese market units.

    def in_base_units(amount: int, name: str) -> Fraction:
        return Fraction(registry.Quantity(Fraction(amount), name).to_base_units().magnitude)

    names = [name for name, unit in UNITS.items() if unit.dimension in CONVERTIBLE]
    zeros = {name: in_base_units(0, name) for name in names}
    steps = {name: in_base_units(1, name) - zeros[name] for name in names}
    return TEMPLATE.format(sizes=_entries(steps), zeros=_entries(zeros))


def _entries(values: dict[str, Fraction]) -> str:
    return "".join(
        f'    "{name}": Decimal("{Decimal(value.numerator) / value.denominator}"),\n'
        for name, value in values.items()
        if value
    )


if __name__ == "__main__":
    Path(sizes.__file__).write_text(module_text(), encoding="utf-8")
