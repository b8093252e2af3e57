"""Runs complete recipes on public datasets, and compares their results with pandas."""

from pathlib import Path

import pandas as pd

import ladle

COVID = """
Load the files "{Data}/covid-daily/*.csv" as Daily with the file name in the column File, keeping all columns,
  treating Province_State as [Province/State], treating Country_Region as [Country/Region],
  treating Last_Update as [Last Update], treating Lat as Latitude, treating Long_ as Longitude
Create the column Day as date(before(File, "."), "MM-DD-YYYY")
Rename the column [Country/Region] to Country
Trim the column Country
Replace the value "Mainland China" with "China" in Country
Compute the sum of Confirmed as Cases for each Country and Day and call it Cases
Create the column New as Cases - coalesce(the previous Cases, 0) for each Country in order of Day
Sort by Country and Day
"""

BERLIN = r"""
Load the files "{Data}/berlin-names/source/*/*.csv" as Names with the file name in the column File, keeping all columns
Split File by "/" into Year and District
Create the column District as lower(replace_pattern(District, "Vornamenstatistik.*|Vornamen|\.csv|[_ ]", ""))
Replace "ö" with "oe" in District
Load districts.csv as Districts
Join Names and Districts on District = Short keeping all rows of Names as Names
Create the column District as coalesce(Long, District)
Drop the rows where vorname is missing or vorname is one of "-", "al", "da", "de", "del", "der", "el", "kein", "keinen",
  "la", "noch", "oğlu", "ohne", "von", "Vorname", "Vornamen!", "wegen"
Keep the columns vorname, anzahl, geschlecht, position, Year and District
Save as "out/{Year}/{District}.csv" for each Year and District
"""
DISTRICTS = """Short,Long
c.-w.,charlottenburg-wilmersdorf
f.-k.,friedrichshain-kreuzberg
libg,lichtenberg
m.-h.,marzahn-hellersdorf
rdf,reinickendorf
s.-z.,steglitz-zehlendorf
t.-k.,treptow-koepenick
t.-s.,tempelhof-schoeneberg
"""

BIRTHS = """
Load "{Data}/fivethirtyeight/births/US_births_1994-2003_CDC_NCHS.csv" as CDC
Load "{Data}/fivethirtyeight/births/US_births_2000-2014_SSA.csv" as SSA
Compare CDC with SSA by year, month and date_of_month
Count by Change and call it Changes
Join CDC and SSA on year, month and date_of_month as Both
Check that day_of_week = day_of_week_SSA
Compute the sum of births_SSA - births as Gap and the count of rows as Days for each year and call it Gaps
Concatenate CDC and SSA with the source in the column Source as Births
Drop duplicates by year, month and date_of_month keeping the last
Create the column Day as date(year, month, date_of_month)
Check that weekday(Day) = day_of_week
Check that Day - the previous Day = 1 or the row number = 1
"""


def test_covid_recipe_computes_new_cases_by_country_and_day(public_data):
    run = ladle.run(COVID, variables={"Data": public_data})

    days = []
    for path in sorted((public_data / "covid-daily").glob("*.csv")):
        report = pd.read_csv(path).rename(columns={"Country/Region": "Country", "Country_Region": "Country"})
        days.append(report[["Country", "Confirmed"]].assign(Day=str(pd.to_datetime(path.stem).date())))
    daily = pd.concat(days)
    daily["Country"] = daily["Country"].str.strip().replace("Mainland China", "China")
    cases = daily.groupby(["Country", "Day"])["Confirmed"].sum(min_count=1)
    new = cases - cases.groupby("Country").shift().fillna(0)

    assert run["Daily"].shape == (17_863, 14)
    assert run.types("Daily")["Last Update"] == "datetime"
    result = run["Cases"]
    assert result["Cases"].sum() == 5_994_035
    assert [(country, str(day)[:10]) for country, day in zip(result["Country"], result["Day"], strict=True)] == list(
        new.index
    )
    assert list(result["New"].fillna(-999)) == list(new.fillna(-999))


def test_berlin_names_recipe_reproduces_cleaned_files(public_data):
    Path("districts.csv").write_text(DISTRICTS)
    ladle.run(BERLIN, variables={"Data": public_data})

    cleaned = public_data / "berlin-names" / "cleaned"
    names = sorted(path.relative_to(cleaned) for path in cleaned.glob("*/*.csv"))
    assert sorted(path.relative_to("out") for path in Path("out").glob("*/*.csv")) == names
    for name in names:
        expected, saved = (
            pd.read_csv(directory / name, dtype=str, keep_default_na=False) for directory in (cleaned, Path("out"))
        )
        assert saved[expected.columns].equals(expected), name


def test_births_recipe_reconciles_two_sources(public_data):
    run = ladle.run(BIRTHS, variables={"Data": public_data})

    cdc, ssa = map(pd.read_csv, sorted((public_data / "fivethirtyeight" / "births").glob("*.csv")))
    both = cdc.merge(ssa, on=["year", "month", "date_of_month"])
    gaps = (both["births_y"] - both["births_x"]).groupby(both["year"]).sum()

    assert run["Changes"].values.tolist() == [["removed", 3652 - 1461], ["changed", 1461], ["added", 5479 - 1461]]
    assert list(run["Gaps"]["Gap"]) == list(gaps)
    assert list(run["Births"]["Source"]) == ["CDC"] * (7670 - 5479) + ["SSA"] * 5479
