"""The names of verticals and metrics. A metric's name ends in its unit, as in `体重_kg`."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from surefoot.quantities.units import UNITS, Unit
from surefoot.report_keeper.records.limits import MAX_NAME_CHARS, RecordError, quoted
from surefoot.report_keeper.records.units import any_unit, find_unit

_NOT_IN_A_FOLDER = re.compile(r'[/\\.:*?"<>|]|^@')
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|conin\$|conout\$|(com|lpt)\d", re.IGNORECASE)
_UNPRINTABLE = {"Cc", "Cf", "Cs", "Cn", "Zl", "Zp"}
_SUFFIX = re.compile(
    r"(.+?)(?:[_ ]([^\W_]+)|[_ ]?[(（\[]([^()（）\[\]]+)[)）\]]"
    r"|([_ ]?[%％]|(?<=[一-鿿])[A-Za-z]+))"
)
_RATIO = re.compile(
    r"(?<![a-z\d])(?:per[_ ][^\W_]+|(?:[mμu]?mol|[mnμu]?g)[_ /][dm]?l|(?:km|mi|m)[_ /][hs]"
    r"|min[_ /](?:km|mi|mile))\)?$",
    re.IGNORECASE,
)
_HEART_RATE = re.compile(
    r"(?:^|(?<![a-z])(?:rest(?:ing)?|max(?:imum)?|min(?:imum)?|avg|average|mean|peak|lowest"
    r"|highest|recovery|pulse|heart)[_ ]|(?:静息|最大|平均)[_ ]?)hr$",
    re.IGNORECASE,
)
_TEMPERATURE = re.compile(r"temp|fever|温", re.IGNORECASE)
_DRINK = re.compile(
    r"water|drink|fluid|hydrat|coffee|tea\b|milk|juice|beer|wine|[水饮奶酒茶]", re.I
)
_SEPARATORS = re.compile(r"[\s_-]+")
_MAX_FOLDER_BYTES = 200


@dataclass(frozen=True)
class MetricName:
    stem: str
    folded: str
    unit: Unit | None

    @property
    def identity(self) -> tuple[str, str | None]:
        """`run_km` and `Run_mi` are one metric, and `run_min` is another."""
        return self.folded, self.unit.dimension if self.unit else None


def fold(name: str) -> str:
    """Remove the differences between names that nobody means: case, width and separators."""
    return _SEPARATORS.sub("", unicodedata.normalize("NFKC", name).casefold())


@lru_cache(maxsize=8192)
def checked_name(name: str, what: str) -> str:
    name = name.strip(" \u3000\u00a0")
    if len(name) > MAX_NAME_CHARS:
        raise RecordError(f"the {what} {quoted(name)} is over {MAX_NAME_CHARS} characters long")
    if any(unicodedata.category(character) in _UNPRINTABLE for character in name):
        raise RecordError(f"the {what} {quoted(name)} holds a control or invisible character")
    if not fold(name):
        raise RecordError(f"a {what} needs a name")
    return unicodedata.normalize("NFC", name)


def checked_vertical(name: str) -> str:
    """Check that the name can be one folder inside the root, on every operating system."""
    name = checked_name(name, "vertical")
    plain = unicodedata.normalize("NFKC", name)
    if found := _NOT_IN_A_FOLDER.search(plain):
        raise RecordError(
            f"the vertical {quoted(name)} names a folder, so cannot hold {found[0]!r}"
        )
    if _WINDOWS_DEVICE.fullmatch(plain):
        raise RecordError(f"the vertical {quoted(name)} is a name that Windows reserves")
    if len(name.encode()) > _MAX_FOLDER_BYTES:
        raise RecordError(f"the vertical {quoted(name)} is over {_MAX_FOLDER_BYTES} bytes long")
    return name


def as_vertical(folder: str) -> str:
    """Make a vertical's name from that of a folder, such as `01. Daily` in a vault."""
    plain = "".join(
        " "
        if _NOT_IN_A_FOLDER.search(unicodedata.normalize("NFKC", character))
        or unicodedata.category(character) in _UNPRINTABLE
        else character
        for character in folder
    )
    return folder if plain == folder else " ".join(plain.split())


@lru_cache(maxsize=8192)
def split_name(name: str) -> MetricName:
    """Split the unit off a name such as `weight_kg`, `Weight (kg)`, `体重kg` or `体脂率%`."""
    match = None if is_ratio(name) or _HEART_RATE.search(name) else _SUFFIX.fullmatch(name)
    unit = find_unit(match[2] or match[3] or match[4].lstrip("_")) if match else None
    stem = match[1] if match and unit else name
    return MetricName(stem, fold(stem), unit)


@lru_cache(maxsize=8192)
def guessed_unit(name: str) -> Unit | None:
    """Guess a metric's unit from its name. A unit that is stored for it overrules this."""
    if _HEART_RATE.search(name):
        return UNITS["bpm"]
    if (unit := split_name(name).unit) or is_ratio(name):
        return unit
    ending = re.search(r"[_ (（](fl[_ ]?oz|°?[^\W_]+|[℃℉])[)）]?$", name)
    unit = any_unit(ending[1].replace("_", " ")) if ending else None
    if unit and unit.dimension == "temperature" and not _TEMPERATURE.search(name):
        return None  # as in `vitamin_c`
    return as_meant(unit, name, None)


def as_meant(unit: Unit | None, name: str, own: Unit | None) -> Unit | None:
    """An ounce of a drink is a fluid ounce."""
    is_fluid = own.dimension == "volume" if own else _DRINK.search(name)
    return UNITS["fluid_ounce"] if unit is UNITS["ounce"] and is_fluid else unit


def is_ratio(name: str) -> bool:
    """Recognise names such as `speed_km_h` and `血糖_mmol_L`, which are not hours or litres."""
    return bool(_RATIO.search(name))


def with_unit(name: str, unit: Unit | None) -> str:
    parts = split_name(name)
    return name if unit is None or unit is parts.unit else f"{parts.stem}_{unit.symbol}"


def is_one_metric(name: str, other: str) -> bool:
    return bool(same_metric(name, [other]) or same_metric(other, [name]))


def same_metric(name: str, among: Iterable[str]) -> list[str]:
    """Return the names in `among` that mean the metric `name`, in any fitting unit or in none."""
    wanted = split_name(name)
    identities = (wanted.identity, (wanted.folded, None))
    return [other for other in among if split_name(other).identity in identities]
