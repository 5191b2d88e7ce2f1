"""`surefoot reports import` on other apps' files, and with the options for columns."""

import csv
import io
import tracemalloc
import zipfile
from datetime import date

import pytest
from typer.testing import CliRunner

from surefoot.cli import app
from surefoot.report_keeper.drafts import draft
from surefoot.report_keeper.journal import Journal
from surefoot.report_keeper.rendering.renderer import Renderer
from surefoot.report_keeper.sheets.files import read_file
from surefoot.report_keeper.sheets.sheet import Options
from surefoot.report_keeper.storage.folder import FolderStore

DAY = date(2025, 5, 20)


class Records:
    def __init__(self, root):
        self.root = root
        root.mkdir()

    def run(self, *arguments, **options):
        arguments = ["reports", *arguments, "--root", str(self.root)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False, **options)

    def load(self, content, *options):
        return self.run("import", "-", "--vertical", "h", *options, input=content)

    def day(self, on=DAY):
        """Map each metric to its value and kind."""
        rows = csv.DictReader(io.StringIO(self.run("export", "--kinds").stdout))
        return {r["metric"]: f"{r['value']} {r['kind']}" for r in rows if r["date"] == str(on)}

    @property
    def journal(self):
        return Journal(FolderStore(self.root, None), Renderer(DAY, "en"))

    def entries(self):
        return [str(entry) for entry in self.journal.history("h").entries(DAY)]

    def files(self):
        return {path: path.read_bytes() for path in self.root.rglob("*.md")}


@pytest.fixture
def records(tmp_path):
    return Records(tmp_path / "records")


GARMIN = """Activity Type,Date,Favorite,Title,Distance,Calories,Time,Avg HR,Max HR,Best Pace
Running,2025-05-20 06:30:00,false,Ridge,"8.20","1,010",00:20:00,151,176,4:10
Pool Swim,2025-05-20 12:00:00,false,Lunch,"1,250",200,20:00,--,0,1:50
Running,2025-05-20 19:00:00,false,Easy,"3.00",190,00:20:00.0,120,133,5:30
"""
APPS = {
    "Garmin": (
        GARMIN,
        {
            "Running_distance": "11.2 total",
            "Pool_Swim_distance": "1250 total",
            "Running_avg_hr": "120 level",
            "calories_kcal": "1400 total",
            "time_h": "1 total",
            "max_hr": "176 peak",
        },
    ),
    "Fitbit": (
        'Body\nDate,Weight,BMI,Fat\n"20-05-2025","61.5","21.1","0"\n\n'
        'Activities\nDate,Calories Burned,Steps,Floors\n"20-05-2025","2,040","11,200","3"\n\n'
        "Sleep\nStart Time,End Time,Minutes Asleep,Time in Bed\n"
        '"19-05-2025 11:10PM","20-05-2025 6:40AM","420","450"\n'
        '"20-05-2025 2:00PM","20-05-2025 2:30PM","30","30"\n\n'
        'Food Log 20250520\nDaily Totals\n"","Calories","0"\n',
        {
            "Weight": "61.5 level",
            "BMI": "21.1 level",
            "Calories Burned_kcal": "2040 total",
            "Steps": "11200 total",
            "Floors": "3 total",
            "sleep_h": "7.5 total",
            "in_bed_h": "8 total",
        },
    ),
    "Withings weight": (
        'Date,"Weight (lb)","Fat mass (lb)","Hydration (lb)",Comments\n'
        '"2025-05-20 21:00:00",151,,,\n"2025-05-20 07:00:00",150.2,30.1,,\n',
        {"Weight_lb": "151 level", "Fat mass_lb": "30.1 level"},
    ),
    "Withings pressure": (
        'Date,"Heart rate",Systolic,Diastolic,Comments\n"2025-05-20 07:00:00",61,117,74,\n'
        '"2025-05-20 08:00:00",66,,,\n',
        {"blood_pressure": "117/74 pair", "Heart rate_bpm": "66 level"},
    ),
    "Withings sleep": (
        'from,to,"light (s)","deep (s)","awake (s)","Heart rate (min)"\n'
        "2025-05-19T23:00:00+02:00,2025-05-20T06:10:00+02:00,18000,7200,600,48\n",
        {
            "sleep_h": "7 total",
            "light_sleep_h": "5 total",
            "deep_sleep_h": "2 total",
            "awake_min": "10 total",
        },
    ),
    "Google Fit": (
        "Date,Move Minutes count,Distance (m),Low latitude (deg),Max speed (m/s),Step count,"
        "Average weight (kg),Max weight (kg),Walking duration (ms)\n"
        "2025-05-20,52,4321.987654321,48.1,2.5,6100,64.30000305175781,65,1800000\n",
        {
            "move_min": "52 total",
            "distance_km": "4.32 total",
            "Max speed (m/s)": "2.5 peak",
            "steps": "6100 total",
            "weight_kg": "64.3 level",
            "Walking duration_min": "30 total",
        },
    ),
    "Renpho": (
        "Time of Measurement,Weight,Subcutaneous Fat,Visceral Fat,BMR,Optimal weight(kg)\n"
        '"May 20, 2025 7:02:11 AM",140.2lb,0,6,1410kcal,60\n',
        {"Weight_lb": "140.2 level", "Visceral Fat": "6 level", "BMR_kcal": "1410 level"},
    ),
    "Libra": (
        "#Version:5\n#Units:lbs\n\n#date;weight;weight trend;body fat;comment\n"
        "2025-05-20 06:00:00;160.4;161.0;;after a swim\n",
        {"weight_lb": "160.4 level"},
    ),
    "MyFitnessPal meals": (
        "Date,Meal,Calories,Carbohydrates (g),Sugar,Note\n"
        "2025-05-20,Breakfast,400,50,9,\n2025-05-20,Snacks,400,50,9,\n",
        {"calories_kcal": "800 total", "Carbohydrates_g": "100 total", "Sugar_g": "18 total"},
    ),
    "MyFitnessPal exercise": (
        "Date,Exercise,Type,Exercise Calories,Exercise Minutes,Sets\n"
        "2025-05-20,Rowing,Cardio,150,20,\n2025-05-20,Rowing,Cardio,150,20,\n",
        {"exercise_kcal": "300 total", "exercise_min": "40 total"},
    ),
    "Daylio": (
        "full_date,date,weekday,time,mood,activities,note_title,note\n"
        "2025-05-20,May 20,Tuesday,9:05 pm,good,chess | tea,,Won\n"
        "2025-05-20,May 20,Tuesday,10:00 am,bad,,,\n",
        {"mood": "4 rating"},
    ),
    "Daylio with a year column": (
        "year,date,weekday,time,mood,activities,note\n2025,May 20,Tuesday,20:00,rad,,\n",
        {"mood": "5 rating"},
    ),
    "Loop numbers": (
        "Date,Piano,Cold shower,Pages,\n2025-05-20,2,-1,12500,\n2025-05-19,0,-1,-1,\n",
        {"Piano": "1 habit", "Pages": "12.5 total"},
    ),
    "Loop words": (
        "Date,Piano,Run,Swim,\n2025-05-20,YES_MANUAL,YES_AUTO,SKIP,\n",
        {"Piano": "1 habit", "Run": "0 habit"},
    ),
    "HabitBull": (
        "HabitName,HabitDescription,HabitCategory,CalendarDate,Value,CommentText\n"
        "Piano,,Arts,2025-05-20,1,scales\nSit-ups,,Body,2025-05-20,40,\n",
        {"Piano": "1 habit", "Sit-ups": "40 total"},
    ),
    "Toggl": (
        "User,Project,Description,Billable,Start date,Start time,End date,Duration,Amount ()\n"
        + "".join(
            f"Ada,{project},Plan,No,2025-05-20,{hour}:00:00,2025-05-20,00:20:00,\n"
            for hour, project in enumerate(["Wren", "Wren", "Wren", ""], 10)
        ),
        {"time_h": "1.33 total", "Wren_h": "1 total", "other_h": "0.333 total"},
    ),
    "Apple Health as CSV": (
        "type,sourceName,sourceVersion,unit,startDate,endDate,value\n"
        "StepCount,Phone,18.1,count,2025-05-20 09:00:00 +0200,2025-05-20 09:10:00 +0200,700\n"
        "StepCount,Watch,11.1,count,2025-05-20 09:00:00 +0200,2025-05-20 09:10:00 +0200,720\n",
        {"steps": "720 total"},
    ),
}


@pytest.mark.parametrize("name", APPS)
def test_an_apps_export_is_recognised_and_importing_it_again_changes_nothing(records, name):
    content, expected = APPS[name]

    result = records.load(content)

    assert f"layout: {name.split()[0]}" in result.stderr
    assert records.day() == expected
    before = records.files()
    assert records.load(content).stdout.startswith("Values: 0 new, 0 replaced")
    assert records.files() == before


def test_the_command_shows_how_each_column_was_read(records):
    lines = records.load(GARMIN, "--unit", "Distance=km", "--dry-run").stderr.splitlines()

    assert len([line for line in lines if line.startswith("column: ")]) == 10
    assert (
        "column: 'Distance' → Running_distance_km (total, km), Pool_Swim_distance (total, no unit)"
    ) in lines
    assert any(line.startswith("column: 'Best Pace' → skipped") for line in lines)


SHEETS = {
    "equal rows with different text": (
        "Date,Job,Spent (min)\n2025-05-20,Mow,30\n2025-05-20,Rake,30\n",
        [],
        {"Spent_min": "60 total"},
    ),
    "a row pasted twice": ("Date,Steps\n" + "2025-05-20,900\n" * 2, [], {"Steps": "900 total"}),
    "kinds that the cells show": (
        "Date,Lights out,BP,Sauna,Focus\n2025-05-20,00:15,130/85,yes,3/5\n",
        [],
        {
            "Lights out": "00:15 time_of_day",
            "BP": "130/85 pair",
            "Sauna": "1 habit",
            "Focus": "3 rating",
        },
    ),
    "a duration beside a timestamp": (
        "Date,Time\n2025-05-20 07:00,01:15:00\n",
        [],
        {"Time_h": "1.25 total"},
    ),
    "workouts from an unknown watch": (
        "Date,Sport,Distance,Max HR\n2025-05-20 07:00,run,9,170\n2025-05-20 18:00,walk,2,101\n",
        [],
        {"Distance": "11 total", "Max HR": "170 peak"},
    ),
    "a unit above the header": (
        "# Unit: lb\n#date,mass\n2025-05-20,150\n",
        [],
        {"mass_lb": "150 level"},
    ),
    "two tables": (
        "Date,a\n2025-05-20,5\n\nMore\nb,Date\n7,2025-05-20\n",
        [],
        {"a": "5 level", "b": "7 level"},
    ),
    "counts that only resemble Loop's codes": (
        "Date,Cups,\n2025-05-20,2,\n2025-05-19,1,\n",
        [],
        {"Cups": "2 total"},
    ),
    "more rows than a day has entries": (
        "Date,Steps\n" + "".join(f"2025-05-20 {m // 60}:{m % 60:02},2\n" for m in range(300)),
        [],
        {"Steps": "600 total"},
    ),
    "--date-column, --rename and --skip": (
        "Booked,Paid,Amt,Ref\n2025-05-01,2025-05-20,12,881\n",
        ["--date-column", "paid", "--rename", "Amt=spend", "--skip", "Ref"],
        {"spend": "12 total"},
    ),
    "--sum of rows": ("Date,a\n" + "2025-05-20,4\n" * 2, ["--sum", "a"], {"a": "8 total"}),
    "--sum of columns": (
        "Date,Am (min),Pm (h)\n2025-05-20,30,1\n",
        ["--sum", "piano_min=Am+Pm"],
        {"piano_min": "90 total"},
    ),
    "--split": (
        "Date,Sport,Far (km)\n2025-05-20,run,5\n2025-05-20,ride,20\n2025-05-20,run,5\n",
        ["--split", "Sport"],
        {"run_Far_km": "10 total", "ride_Far_km": "20 total"},
    ),
    "--split of a list of values": (
        "Date,Type,Value,Unit\n2025-05-20,waist,80,cm\n2025-05-20,weight,70,kg\n",
        ["--split", "Type"],
        {"waist_cm": "80 level", "weight_kg": "70 level"},
    ),
    "--kind and --unit": (
        "Date,Time,Lift\n2025-05-20,25:30,90\n2025-05-20,4:30,80\n",
        ["--unit", "Time=min", "--sum", "Time", "--kind", "Lift=peak", "--unit", "Lift=kg"],
        {"Time_min": "30 total", "Lift_kg": "90 peak"},
    ),
    "--value": ("Date,Mood\n2025-05-20,Sunny\n", ["--value", "sunny=5"], {"Mood": "5 rating"}),
    "--only": (
        "Date,User,a\n2025-05-20,Ada,3\n2025-05-20,Bo,4\n",
        ["--only", "User=Bo"],
        {"a": "4 level"},
    ),
    "--timezone": (
        "Date,a\n2025-05-19T23:00:00.000Z,3\n",
        ["--timezone", "Europe/Paris"],
        {"a": "3 level"},
    ),
    "--app none": (
        "Date,Wind,\n2025-05-20,-1,\n2025-05-19,2,\n",
        ["--app", "none"],
        {"Wind": "-1 level"},
    ),
}


@pytest.mark.parametrize("name", SHEETS)
def test_any_other_sheet_is_read_by_its_cells_and_the_options(records, name):
    content, options, expected = SHEETS[name]

    result = records.load(content, *options)

    assert records.day() == expected, result.stderr


@pytest.mark.parametrize(
    ("content", "options", "advice"),
    [
        ("When,a\n2025-05-20,1\n", [], "--date-column"),
        ("Date,Start date,a\n2025-05-20,2025-05-21,1\n", [], "--date-column"),
        ("Date,a\n2025-05-20,1\n2025-05-20,2\n", [], "--sum 'a'"),
        ("Date,User,a\n2025-05-20,Ada,3\n2025-05-20,Bo,4\n", [], "--only 'User=Ada'"),
        ("Date,Time\n2025-05-20,25:30\n", [], "--unit 'Time=min'"),
        (APPS["Daylio"][0].replace("good", "cosy"), [], "--value 'cosy=NUMBER'"),
        ("Date,a\n2025-05-20,1\n", ["--skip", "b"], "no column 'b'; its columns are 'Date', 'a'"),
        ("Date,a\n2025-05-20,1\n", ["--rename", "a"], "--rename takes COLUMN=NAME"),
        ("Date,a\n2025-05-20,1\n", ["--kind", "a=big"], "--kind takes level"),
        ("Date,a\n2025-05-20,1\n", ["--app", "garmin"], "leave out --app"),
    ],
)
def test_a_refusal_names_the_option_that_settles_it(records, content, options, advice):
    result = records.load(content, *options)

    assert (result.exit_code, records.files()) == (1, {})
    assert advice in result.stderr


def test_a_later_export_corrects_its_rows_and_keeps_what_was_said_at_other_times(records):
    sheet = "Date,Route,run_km\n2025-05-20 07:00,Park,5\n"
    records.load(sheet)
    journal = records.journal
    journal.save(
        "h", draft(journal.history("h"), DAY, {"run_km": 1}, "for the bus", "12:00").change
    )

    records.load(sheet.replace(",5", ",6") + "2025-05-20 18:00,Hill,2\n")

    assert sorted(records.entries()) == [
        "07:00 · run_km 6 · Park",
        "12:00 · run_km 1 · for the bus",
        "18:00 · run_km 2 · Hill",
    ]


def test_rows_are_not_added_to_a_total_that_the_day_already_has(records):
    journal = records.journal
    journal.save("h", draft(journal.history("h"), DAY, {"run_km": 7}, "windy").change)

    records.load("Date,run_mi\n2025-05-20 07:00,3\n2025-05-20 18:00,2\n")

    assert records.day() == {"run_km": "8.05 total"}
    assert "windy" in records.entries()


@pytest.mark.parametrize("flags", [[], ["--kinds"]])
def test_an_export_brings_every_kind_back(records, tmp_path, flags):
    sheet = "Date,Tea,Cuff,Piano,Mood,Max HR\n2025-05-19,7:05 am,120/80,yes,4,170\n"
    records.load(sheet + "2025-05-20,1:30 pm,118/79,no,2,165\n")
    if flags:  # No name or value shows these.
        records.load("Date,Lift,Oven\n2025-05-20,90,99 F\n", "--kind", "Lift=peak")
    copy = Records(tmp_path / "copy")

    copy.load(records.run("export", *flags).stdout)

    assert copy.run("export", "--kinds").stdout == records.run("export", "--kinds").stdout
    assert copy.day()["Tea"] == "13:30 time_of_day"


def sample(kind, start, end, value, unit="count", source="Ada's iPhone"):
    return (
        f'<Record type="HKQuantityTypeIdentifier{kind}" sourceName="{source}" unit="{unit}" '
        f'startDate="2025-05-{start}:00 -0700" endDate="2025-05-{end}:00 -0700" value="{value}"/>\n'
    )


def sleep(start, end, stage, source="Watch"):
    return sample("SleepAnalysis", start, end, f"HKCategoryValueSleepAnalysis{stage}", "", source)


def health(*elements):
    doctype = "<!DOCTYPE HealthData [\n<!ELEMENT HealthData ANY>\n]>"
    return f'<?xml version="1.0"?>\n{doctype}\n<HealthData>\n{"".join(elements)}</HealthData>\n'


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


LUNCH = sample("DietaryEnergyConsumed", "20 12:00", "20 12:00", 600, "Cal")
RUN = (
    '<Workout workoutActivityType="HKWorkoutActivityTypeRunning" duration="30" durationUnit="min" '
    'startDate="2025-05-20 18:00:00 -0700" endDate="2025-05-20 18:30:00 -0700" '
)
HEALTH = health(
    sample("StepCount", "20 09:00", "20 09:20", 1000),
    sample("StepCount", "20 09:00", "20 09:10", 600, source="Ada's Apple Watch"),
    sample("StepCount", "20 23:50", "21 00:10", 200) * 2,
    sample("BodyMass", "20 21:00", "20 21:00", 70, "kg", "Scale\x0b"),
    sample("BodyMass", "20 07:00", "20 07:00", 150, "lb"),
    sample("BodyFatPercentage", "20 07:00", "20 07:00", 0.215, "%"),
    sample("HeartRate", "20 07:00", "20 07:00", 60, "count/min"),
    sample("HeartRate", "20 18:10", "20 18:10", 160, "count/min"),
    sample("BloodPressureSystolic", "20 07:00", "20 07:00", 122, "mmHg"),
    sample("BloodPressureDiastolic", "20 07:00", "20 07:00", 81, "mmHg"),
    sample("HeadphoneAudioExposure", "20 07:00", "20 07:30", 70, "dBASPL"),
    f"{LUNCH}<Correlation>{LUNCH}</Correlation>",
    sleep("19 22:30", "20 06:30", "InBed", "iPhone"),
    sleep("19 23:00", "19 23:45", "AsleepCore"),
    sleep("19 23:45", "20 00:15", "Awake"),
    sleep("20 00:15", "20 06:00", "AsleepDeep"),
    sleep("19 23:00", "20 06:00", "AsleepUnspecified", "Pillow"),
    f'{RUN} sourceName="Tracker" totalDistance="5.2" totalDistanceUnit="km"/>',
    f'{RUN} sourceName="Watch"><WorkoutStatistics sum="5" unit="km" '
    'type="HKQuantityTypeIdentifierDistanceWalkingRunning"/></Workout>',
)
ARCHIVE = zipped({"export_cda.xml": "<ClinicalDocument/>" * 999, "health/导出.xml": HEALTH})


@pytest.mark.parametrize("content", [HEALTH, ARCHIVE], ids=["xml", "zip"])
def test_apple_health_counts_overlapping_sources_once(records, content):
    result = records.load(content)

    assert records.day() == {
        "steps": "1200 total",  # The watch's 600, half of the phone's 1,000, and 100 by midnight.
        "weight_kg": "70 level",
        "body_fat_pct": "21.5 level",
        "avg_hr": "110 level",
        "max_hr": "160 peak",
        "blood_pressure": "122/81 pair",
        "food_kcal": "600 total",
        "sleep_h": "6.5 total",
        "in_bed_h": "8 total",
        "running_min": "30 total",
        "running_km": "5 total",
    }
    assert (records.day("2025-05-19"), records.day("2025-05-21")) == ({}, {"steps": "100 total"})
    assert "18:00 · running_km 5, running_min 30 · Running" in records.entries()
    assert "'HeadphoneAudioExposure' → 1 skipped" in result.stderr
    assert records.load(content).stdout == "Values: 0 new, 0 replaced, 12 unchanged.\n"


def test_apple_healths_types_can_be_renamed_or_skipped(records):
    records.load(HEALTH, "--rename", "StepCount=步数", "--skip", "Workout")

    assert {"步数", "steps", "running_km"} & records.day().keys() == {"步数"}


BAD_FILES = {
    "declares XML entities": lambda: HEALTH.replace("]>", '<!ENTITY a "aaaa">]>'),
    "undefined entity": lambda: health(LUNCH.replace("600", "&a;")),
    "not valid XML": lambda: HEALTH[:-40],
    "not Apple Health's": lambda: '<?xml version="1.0"?><gpx/>',
    "nested far deeper": lambda: health("<a>" * 50),
    "element far larger": lambda: health(f'<Record type="{"a" * 5_000_000}"/>'),
    "would unpack to": lambda: zipped({"export.xml": health(" " * 5_000_000)}),
    "damaged archive": lambda: ARCHIVE[:-30],
    "import each CSV file": lambda: zipped({"weight.csv": "Date,a\n"}),
    "line 6, StepCount": lambda: health(sample("StepCount", "20 09:00", "20 09:20", "nan")),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_hostile_or_broken_health_export_is_refused(records, cause):
    result = records.load(BAD_FILES[cause]())

    assert (result.exit_code, records.files()) == (1, {})
    assert cause in result.stderr


def test_memory_does_not_grow_with_a_health_export():
    def peak(count):
        file = io.BytesIO(health(sample("HeartRate", "20 07:00", "20 07:00", 60) * count).encode())
        tracemalloc.start()
        try:
            assert read_file(file, Options("h"), lambda *_: None).items
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(12_000) < 1.5 * peak(4_000)


@pytest.mark.parametrize(
    "content",
    [
        "Date,food_kcal\n2025-05-20,900\n",
        "Date,Meal,food_kcal\n2025-05-20,Lunch,400\n2025-05-20,Supper,500\n",
        "Date,food_kcal\n2025-05-20 12:00,400\n2025-05-20 19:00,500\n",
    ],
)
def test_the_same_file_again_keeps_what_was_added_in_chat(records, content):
    records.load(content)
    records.journal.save("h", draft(records.journal.history("h"), DAY, {"food": "+150"}).change)

    assert "not in the file, which stay" in records.load(content).stderr
    assert records.day() == {"food_kcal": "1050 total"}


def test_a_row_that_moved_to_another_project_counts_only_there(records):
    content = "Project,Description,Start date,Start time,Duration\n{},,2025-05-20,09:00,01:30:00\n"
    for project in ("Wren", "Tern"):
        records.load(content.format(project))

    assert records.day() == {"Tern_h": "1.5 total", "time_h": "1.5 total"}


@pytest.mark.parametrize("title", ["kcal", "Miles", "热量消耗"])
def test_a_column_titled_with_a_unit_or_an_amount_adds_up(records, title):
    records.load(f"Date,{title}\n2025-05-20 08:00,6\n2025-05-20 18:00,2\n")

    assert records.day() == {title: "8 total"}


def test_equal_rows_of_an_unknown_kind_are_not_merged_in_silence(records):
    assert "count once" in records.load("Date,Laps\n2025-05-20,6\n2025-05-20,6\n").stderr
