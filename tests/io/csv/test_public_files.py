"""Public data files, checked against their published totals."""

import csv
import json
from collections import Counter

import pytest

from ladle import LadleError


def sum_column(loaded, name):
    return sum(int(cell) for cell in loaded.get_column(name) if cell)


def test_daily_reports_with_three_schemas_and_four_date_formats(load, public_data):
    loaded = load(public_data / "covid-daily/*.csv", "keeping all columns")
    assert (len(loaded.rows), len(loaded.types), sum_column(loaded, "Confirmed")) == (17_863, 17, 5_994_035)
    assert loaded.get_column("Confirmed").count("") == 19
    assert loaded.types["Last Update"] == loaded.types["Last_Update"] == "datetime"
    assert loaded.get_column("Last Update")[0] == "2020-01-22 17:00:00"


def test_csv_spectrum_quoting_cases(load_all_strategies, public_data):
    paths = sorted(public_data.glob("csv-spectrum/csvs/*.csv"))
    assert len(paths) == 11
    for path in paths:
        loaded = load_all_strategies(path, "with all columns as text")
        expected = json.loads((path.parents[1] / "json" / f"{path.stem}.json").read_text("utf-8"))
        assert [dict(zip(loaded.types, row, strict=True)) for row in loaded.rows] == expected


@pytest.mark.parametrize(
    ("directory", "row_count", "birth_count"),
    [
        ("source/2016", 29_088, 69_524),
        ("source/2022", 33_836, 60_894),
        ("cleaned/2016", 29_059, 69_433),
        ("cleaned/2022", 33_823, 60_879),
    ],
)
def test_berlin_first_names_match_totals_and_source_rows(load, public_data, directory, row_count, birth_count):
    loaded = load(public_data / "berlin-names" / directory / "*.csv")
    assert (len(loaded.rows), sum_column(loaded, "anzahl")) == (row_count, birth_count)
    expected_names = Counter()  # They include "Na" and "Nan", which are no missing markers in a text column.
    for path in (public_data / "berlin-names" / directory).glob("*.csv"):
        lines = path.read_text("utf-8-sig").splitlines()
        rows = csv.DictReader(lines, delimiter=";" if ";" in lines[0] else ",")
        expected_names.update(row["vorname"] for row in rows)
    assert Counter(loaded.get_column("vorname")) == expected_names


def test_country_code_na_is_not_null(load, public_data):
    loaded = load(public_data / "country-codes/*.csv")
    assert (len(loaded.rows), len(loaded.types), sum(row.count("NA") for row in loaded.rows)) == (249, 56, 43)
    assert "2,2" in loaded.get_column("ISO4217-currency_minor_unit")


def test_file_name_column_identifies_weather_station(load, public_data):
    loaded = load(public_data / "fivethirtyeight/us-weather-history/*.csv", "with the file name in File")
    days = list(zip(loaded.get_column("File"), map(int, loaded.get_column("actual_max_temp")), strict=True))
    maxima = [max(temperature for file, temperature in days if file == station) for station in dict(days)]
    assert (len(days), maxima, loaded.types["date"]) == (3650, [100, 103, 99, 93, 99, 94, 92, 96, 116, 96], "date")


def test_other_public_files_load_with_at_most_the_suggested_clause(load, load_all_strategies, public_data):
    paths = [path for name in ("csvkit", "fivethirtyeight/[bc]*") for path in public_data.glob(f"{name}/**/*.[ct]sv")]
    assert len(paths) > 10
    for path in paths:
        try:
            load(path)
            clause = ""
        except LadleError as error:
            clause = error.choices[0]
        assert load_all_strategies(path, clause, ("in_memory", "scan")).types
