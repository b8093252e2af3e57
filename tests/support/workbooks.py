"""Writes workbooks with openpyxl, which is independent of the reader under test, and loads them."""

from pathlib import Path

import openpyxl

import ladle


def write_workbook(name="book.xlsx", formats=(), change=lambda book: None, **sheets):
    """Write a sheet for each of `sheets`. `formats` maps a column letter to its number format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for letter, code in dict(formats).items():
            for cell in sheet[letter][1:]:
                cell.number_format = code
    change(book)
    book.save(name)


def load_book(source="book.xlsx"):
    """Return the lines that the loaded table is saved as, and the notes."""
    run = ladle.run(f"Load {source}\nSave as out.csv")
    return Path("out.csv").read_text().splitlines(), " ".join(run.notes)
