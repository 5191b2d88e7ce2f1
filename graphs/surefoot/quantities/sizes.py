"""Conversion factors from Pint. `scripts/unit_sizes.py` writes this file, so do not edit it."""

from decimal import Decimal

# This is the size of each unit in SI base units.
SIZES = {
    "kilogram": Decimal("1"),
    "gram": Decimal("0.001"),
    "jin": Decimal("0.5"),
    "pound": Decimal("0.45359237"),
    "milligram": Decimal("0.000001"),
    "tonne": Decimal("1000"),
    "ounce": Decimal("0.028349523125"),
    "stone": Decimal("6.35029318"),
    "kilometer": Decimal("1000"),
    "meter": Decimal("1"),
    "centimeter": Decimal("0.01"),
    "mile": Decimal("1609.344"),
    "inch": Decimal("0.0254"),
    "millimeter": Decimal("0.001"),
    "foot": Decimal("0.3048"),
    "yard": Decimal("0.9144"),
    "hour": Decimal("3600"),
    "minute": Decimal("60"),
    "second": Decimal("1"),
    "millisecond": Decimal("0.001"),
    "day": Decimal("86400"),
    "week": Decimal("604800"),
    "month": Decimal("2629800"),
    "year": Decimal("31557600"),
    "liter": Decimal("0.001"),
    "milliliter": Decimal("0.000001"),
    "gallon": Decimal("0.003785411784"),
    "fluid_ounce": Decimal("0.0000295735295625"),
    "kilocalorie": Decimal("4184"),
    "kilojoule": Decimal("1000"),
    "celsius": Decimal("1"),
    "fahrenheit": Decimal("0.5555555555555555555555555556"),
    "kelvin": Decimal("1"),
}
# This is where each temperature scale has its zero, in kelvins.
ZEROS = {
    "celsius": Decimal("273.15"),
    "fahrenheit": Decimal("255.3722222222222222222222222"),
}
