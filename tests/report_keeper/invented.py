"""An invented person's records, with a metric of every kind."""

import random
from datetime import timedelta
from decimal import Decimal

from surefoot.report_keeper.records.days import Change, Entry
from surefoot.report_keeper.records.kinds import Pair, TimeOfDay
from surefoot.report_keeper.records.metrics import MetricSettings

SETTINGS = {
    "Weight_kg": {"kind": "level", "goal": 72},
    "Run_km": {"kind": "total", "at_least": 20, "per": "week"},
    "Blood_pressure_mmhg": {"kind": "pair"},
    "Bedtime": {"kind": "time_of_day", "at_most": 23.75},
    "Stretching": {"kind": "habit", "at_least": 4, "per": "week"},
    "Mood": {"kind": "rating"},
}


def invent(journal, days):
    """Save this many days, up to the journal's today."""
    chance, changes = random.Random(5), []
    for age in range(days - 1, -1, -1):
        values = {
            "Weight_kg": Decimal(f"{73.6 + min(age, 200) / 32 + chance.gauss(0, 0.3):.1f}"),
            "Bedtime": TimeOfDay.at(round(chance.gauss(1425 + min(age, 90) / 3, 24))),
            "Mood": Decimal(chance.choice([2, 3, 3, 4, 4, 4, 5])),
            "Stretching": Decimal(chance.random() < 0.75),
            "Blood_pressure_mmhg": Pair(*(Decimal(round(chance.gauss(n, 3))) for n in (121, 78))),
        }
        values = {n: value for n, value in values.items() if not age or chance.random() < 0.88}
        note = "Along the river, easy pace. The knee felt fine." if not age else ""
        run = Entry({"Run_km": Decimal(chance.randrange(40, 90)) / 10}, note, "07:10")
        runs = (run,) if not age or chance.random() < 0.45 else ()
        on = journal.renderer.today - timedelta(age)
        changes.append(Change(on, values, "A steady day." * (age % 5 == 0), adds=runs))
    journal.define("Health", {name: MetricSettings(**given) for name, given in SETTINGS.items()})
    journal.commit("Health", changes)
