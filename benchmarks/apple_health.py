"""Memory and time of importing an invented Apple Health export.

    python benchmarks/apple_health.py --megabytes 1000

The real command runs in a process of its own, and writes a report for every day. The export has
100 MB a year, up to ten years, from a watch and a phone whose steps overlap. The imported steps and
sleep are checked against what was written.
"""

import argparse
import csv
import random
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from pathlib import Path

COMMAND = [sys.executable, "-c", "from surefoot.cli import app; app()", "reports"]
DEVICE = "&lt;&lt;HKDevice: 0x1&gt;, manufacturer:Apple Inc., hardware:Model1,1, software:11.0&gt;"
STEPS_A_SAMPLE, STEP_SAMPLES = 90, 100
SAMPLES_A_DAY_BESIDE_PULSE = 4 * STEP_SAMPLES + 2


def record(kind: str, source: str, start: datetime, minutes: int, value: object, unit: str) -> str:
    end = start + timedelta(minutes=minutes)
    return (
        f' <Record type="HKQuantityTypeIdentifier{kind}" sourceName="{source}" device="{DEVICE}" '
        f'unit="{unit}" creationDate="{end} +0100" startDate="{start} +0100" '
        f'endDate="{end} +0100" value="{value}"/>\n'
    )


def records(on: date, pulses: int) -> Iterator[str]:
    morning = datetime.fromisoformat(f"{on} 07:00")
    night = morning - timedelta(hours=8)
    yield record("SleepAnalysis", "Watch", night, 450, "HKCategoryValueSleepAnalysisAsleep", "")
    yield record("BodyMass", "Scale", morning, 0, round(random.gauss(70, 1), 1), "kg")
    for step in range(STEP_SAMPLES):
        at = morning + timedelta(minutes=8 * step)
        yield record("StepCount", "Watch", at, 5, STEPS_A_SAMPLE, "count")
        yield record("StepCount", "iPhone", at, 5, random.randrange(200), "count")
        yield record("DistanceWalkingRunning", "Watch", at, 5, random.random() / 8, "km")
        yield record("ActiveEnergyBurned", "Watch", at, 5, random.random() * 9, "kcal")
    for pulse in range(pulses):
        at = morning + timedelta(seconds=50_000 * pulse // pulses)
        yield record("HeartRate", "Watch", at, 0, random.randrange(50, 170), "count/min")


def write_export(path: Path, size: int) -> int:
    """Write an archive that unpacks to about `size` bytes, and return its number of days."""
    days = min(3650, max(1, size * 365 // 10**8))
    one = len(
        record("HeartRate", "Watch", datetime.fromisoformat("2020-01-01"), 0, 99, "count/min")
    )
    pulses = max(1, size // days // one - SAMPLES_A_DAY_BESIDE_PULSE)
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("apple_health_export/export.xml", "w", force_zip64=True) as xml,
    ):
        xml.write(b'<?xml version="1.0" encoding="UTF-8"?>\n<HealthData locale="en_GB">\n')
        for back in range(days):
            xml.write("".join(records(date(2025, 12, 31) - timedelta(back), pulses)).encode())
        xml.write(b"</HealthData>\n")
    return days


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", "--size", type=int, default=1000, help="of export.xml")
    size = parser.parse_args().megabytes * 10**6
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        export, root = Path(folder, "export.zip"), ["--root", f"{folder}/records"]
        days = write_export(export, size)
        with zipfile.ZipFile(export) as archive:
            unpacked = archive.infolist()[0].file_size
        started = time.perf_counter()
        subprocess.run([*COMMAND, "import", export, "--vertical", "health", *root], check=True)
        seconds, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        rows = subprocess.check_output([*COMMAND, "export", *root], text=True).splitlines()
    right = {("steps", str(STEPS_A_SAMPLE * STEP_SAMPLES)), ("sleep_h", "7.5")}
    found = sum((metric, value) in right for _, _, metric, value in csv.reader(rows))
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"{unpacked / 1e6:,.0f} MB over {days:,} days: peak memory {peak / 1e6:.0f} MB, "
        f"{seconds:.0f} s ({used.ru_utime + used.ru_stime:.0f} s of CPU); "
        f"{found:,} of {2 * days:,} checked values are right"
    )
    sys.exit(found != 2 * days)


if __name__ == "__main__":
    main()
