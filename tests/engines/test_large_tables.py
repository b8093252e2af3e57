"""Large tables take the late materialization and spilling paths of the engine. Each must agree with pandas."""

import datetime as dt
import random

import numpy as np
import pandas as pd
import pytest

import ladle

ROW_COUNT = 60_000
# 100MB is the minimum limit. These tables exceed it because every row has a long note.
MEMORY_LIMITS = pytest.mark.parametrize("memory", [None, "100MB"])


def generate_sales(seed=0):
    random_generator = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "Id": random_generator.integers(0, ROW_COUNT // 2, ROW_COUNT),
            "Store": pd.array(random_generator.integers(0, 50, ROW_COUNT), "Int64"),
            "Units": random_generator.integers(0, 4, ROW_COUNT),
            "Note": [f"{number:04}" * 150 for number in random_generator.integers(0, 2, ROW_COUNT)],
        }
    )
    frame.loc[random_generator.random(ROW_COUNT) < 0.05, "Store"] = None
    return frame


STORES = pd.DataFrame({"Store": pd.array(range(5, 60), "Int64"), "Region": [f"R{n % 7}" for n in range(5, 60)]})
NOTES = pd.DataFrame({"Id": range(ROW_COUNT + 99, 99, -1), "Remark": [f"{n:06}" * 90 for n in range(ROW_COUNT)]})


def join_frames(left, right, key, keep_left, keep_right):
    matched = left.merge(right, on=key, how="left" if keep_left else "inner")
    return pd.concat([matched, right[~right[key].isin(left[key])]]) if keep_right else matched


STEPS = {
    "Keep the rows where Units > 0": lambda t: t[t.Units > 0],
    "Drop the rows where Id < 100": lambda t: t[~(t.Id < 100)],
    "Keep the last 45000 rows": lambda t: t.tail(45_000),
    "Keep the first 2 rows for each Id": lambda t: t.groupby("Id").head(2),
    "Sort by Store descending and Units": lambda t: t.sort_values(["Store", "Units"], ascending=[False, True]),
    "Sort by Id": lambda t: t.sort_values("Id", kind="stable"),
    "Drop duplicates": lambda t: t.drop_duplicates(),
    "Drop duplicates by Id, Units and Note keeping the last": lambda t: t.drop_duplicates(
        ["Id", "Units", "Note"], keep="last"
    ),
    "Drop duplicates by Id": lambda t: t.drop_duplicates("Id"),
    "Create Units as Units + 1": lambda t: t.assign(Units=t.Units + 1),
    "Create Id as the row number": lambda t: t.assign(Id=np.arange(1, len(t) + 1)),
    "Keep the rows that are in Stores by Store": lambda t: t[t.Store.isin(STORES.Store)],
    "Keep the rows that are in Notes by Id": lambda t: t[t.Id.isin(NOTES.Id)],
    "Concatenate T and T as T": lambda t: pd.concat([t, t]),
}
FINAL_STEPS = {
    "Join T and Stores on Store": lambda t: join_frames(t, STORES, "Store", False, False),
    "Join T and Stores on Store keeping all rows": lambda t: join_frames(t, STORES, "Store", True, True),
    "Join T and Notes on Id keeping all rows of T": lambda t: join_frames(t, NOTES, "Id", True, False),
    "Join T and Notes on Id keeping all rows": lambda t: join_frames(t, NOTES, "Id", True, True),
    "Compute the sum of Units as Units and the last of Note as Note for each Id": lambda t: t.groupby(
        "Id", sort=False, as_index=False
    ).agg({"Units": "sum", "Note": "last"}),
    "Merge T and Notes horizontally with an offset of 7, taking the column Remark from Notes": lambda t: (
        t[7:].reset_index(drop=True).join(NOTES[["Remark"]], how="inner")
    ),
    "Append the columns of Stores to T repeating all rows": lambda t: t.assign(
        Store_1=np.resize(STORES.Store, len(t)), Region=np.resize(STORES.Region, len(t))
    ),
}


def assert_frames_equal(actual, expected):
    assert list(actual.columns) == list(expected.columns)
    for name in actual:
        null_placeholder = "" if name in ("Note", "Region", "Remark") else -1
        assert actual[name].fillna(null_placeholder).tolist() == expected[name].fillna(null_placeholder).tolist(), name


@MEMORY_LIMITS
@pytest.mark.parametrize("seed", range(len(FINAL_STEPS)))
def test_step_chains_match_pandas(seed, memory):
    steps = list(STEPS.items())
    chain = [*steps[2 * seed : 2 * seed + 2], *random.Random(seed).sample(steps[:-1], 2)]
    chain.append(list(FINAL_STEPS.items())[seed])
    expected = table = generate_sales(seed)
    for _, model in chain:
        expected = model(expected)
    recipe = "\n".join(["Use T", *(sentence for sentence, _ in chain)])
    run = ladle.run(recipe, datasets={"T": table, "Stores": STORES, "Notes": NOTES}, memory=memory)
    assert_frames_equal(run.current, expected)
    # A later process must recompute the result from the stored inputs.
    second_run = ladle.run(f"Use {list(run)[-1]} from run {run.number} and call it Again", memory=memory)
    assert_frames_equal(second_run["Again"], expected)


@MEMORY_LIMITS
def test_number_reuses_its_parsed_values_only_in_their_rows(memory):
    texts = [f"{index}.5" if index % 3 else "n.a." for index in range(ROW_COUNT)]
    table = generate_sales().assign(Text=texts, Code=[f"{index:07}" for index in range(ROW_COUNT)])
    formula = 'if Text is not "n.a." then number(Text) * 2 otherwise number(Code)'
    result = ladle.run(f"Use T\nCreate Value as {formula}", datasets={"T": table}, memory=memory).current
    assert result.Value.tolist() == [2 * index + 1 if index % 3 else index for index in range(ROW_COUNT)]


def test_ordered_running_total_of_floats_adds_one_row_at_a_time():
    table = pd.DataFrame({"X": np.random.default_rng(1).random(ROW_COUNT) / 3, "Time": np.arange(ROW_COUNT)[::-1]})
    step = "Create Total as the running total of X + the previous X * 0 in order of Time"
    totals = ladle.run(f"Use T\n{step}", datasets={"T": table}).current.Total
    assert totals.tolist()[:-1] == np.cumsum(table.X.to_numpy()[::-1])[::-1].tolist()[:-1]


def test_lookup_by_integer_keys_leaves_those_out_of_range_missing():
    keys = [-(10**17), -4, -3, 0, 1, 2, 2**32 - 3, 10**17, None]
    table = pd.DataFrame({"Key": pd.array(keys * 3_000, "Int64")})
    names = pd.DataFrame({"Key": pd.array([1, None, -3], "Int64"), "Name": ["one", "none", "minus"]})
    result = ladle.run("Use T\nLook up Name from Names by Key", datasets={"T": table, "Names": names}).current
    assert result.Name.fillna("").tolist() == ["", "", "minus", "", "one", "", "", "", ""] * 3_000


def test_constants_in_float_arithmetic_leave_no_nan():
    table = pd.DataFrame({"X": [1e308, -1e308, 1 / 3]})
    formulas = {"A": "X * 10 * 0", "B": "(X * 10 - X * 20) * 2", "C": "X * 10 / 2"}
    recipe = "\n".join(["Use T", *(f"Create {name} as {formula}" for name, formula in formulas.items())])
    result = ladle.run(f"{recipe}\nCompute the count of A, the count of B and the count of C", datasets={"T": table})
    assert result.current.iloc[0].tolist() == [1, 1, 3]


def test_spill_files_are_deleted_after_the_command(command, working_directory):
    generate_sales().to_csv("sales.csv", index=False)
    command("do", "Load sales.csv", "Sort by Id", "Save as sorted.csv", "--memory", "100MB")
    assert list((working_directory / ".ladle" / "scratch").iterdir()) == []
    expected = generate_sales().sort_values("Id", kind="stable").to_csv(index=False)
    assert (working_directory / "sorted.csv").read_text() == expected


def test_large_file_round_trips_through_lookup_formatting(working_directory):
    start = dt.datetime(1969, 12, 1)
    timestamps = [start + dt.timedelta(seconds=7919 * number) for number in range(997)]
    lines = [
        f"{timestamp},{timestamp.date()},{timestamp}.5,{(number - 400) / 10:.1f}%,"
        f"{'-' * (number % 2)}${(number + 1) / 100:.2f},{number}"
        for number, timestamp in enumerate(timestamps)
    ]
    text = "\n".join(["At,Day,Exact,Share,Price,Number", *[*lines, ",,,,,0"] * 310, ""])
    (working_directory / "in.csv").write_text(text)
    run = ladle.run("Load in.csv as T\nSave as out.csv")
    assert list(run.types("T").values()) == ["datetime", "date", "datetime", "percent", "money ($)", "integer"]
    assert (working_directory / "out.csv").read_text() == text
