"""A long table joined to a short one must give what pandas gives, whichever rows match."""

import numpy as np
import pandas as pd
import pytest

import ladle

ROW_COUNT = 50_000
RIGHT_KEYS = {
    "all match": list(range(20))[::-1],
    "most match": list(range(2, 30)),
    "few match": [7, 3],
    "none match": [100, 101],
    "missing keys": [None, 4, None, 5],
    "repeated keys": [1, 2, 2, 3],
}


def generate_sales():
    generator = np.random.default_rng(0)
    stores = pd.array(generator.integers(0, 20, ROW_COUNT), "Int64")
    return pd.DataFrame({"Id": range(ROW_COUNT), "Store": stores, "Units": generator.integers(0, 9, ROW_COUNT)})


def list_rows(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


@pytest.mark.parametrize("how", ["inner", "left"])
@pytest.mark.parametrize("case", RIGHT_KEYS)
def test_filtered_join_matches_pandas(case, how):
    sales, keys = generate_sales(), RIGHT_KEYS[case]
    if case == "missing keys":
        sales.loc[::7, "Store"] = None
    stores = pd.DataFrame({"Store": pd.array(keys, "Int64"), "Region": [f"R{index}" for index in range(len(keys))]})
    clause = "keeping all rows of Sales" if how == "left" else ""
    recipe = f"Use Sales\nKeep the rows where Units > 0\nJoin Sales and Stores on Store {clause} allowing many matches"
    run = ladle.run(f"{recipe}\nKeep the rows where Units < 8", datasets={"Sales": sales, "Stores": stores})
    expected = sales.query("0 < Units < 8").merge(stores.dropna(), on="Store", how=how).sort_values("Id", kind="stable")
    assert list_rows(run.current) == list_rows(expected)


def test_look_up_by_two_keys_ignoring_case_matches_pandas():
    sales = generate_sales().assign(Store=lambda frame: "s" + frame.Store.astype(str))
    prices = pd.DataFrame({"Store": ["S1", "S1", "S2"], "Units": [1, 2, 1], "Price": [10, 20, 30]})
    recipe = "Use Sales\nLook up Price from Prices by Store and Units ignoring case"
    run = ladle.run(recipe, datasets={"Sales": sales, "Prices": prices})
    expected = sales.merge(prices.assign(Store=prices.Store.str.lower()), on=["Store", "Units"], how="left")
    assert list_rows(run.current) == list_rows(expected)
