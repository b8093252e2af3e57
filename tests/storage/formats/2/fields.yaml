format: 2
ladle: 0.2.0
steps:
- step: 1
  sentence: Set the variable Root to "/tmp/ladle-sample"
  recipe: fields.recipe
- step: 2
  sentence: Load the file "{Root}/sales.csv" as Absolute with the encoding cp1252
  makes:
    dataset: Absolute
    version: 1
    rows: 4
    columns:
      Id: integer
      Region: text
      Tag: date
      Betrag: decimal
    fingerprint: d1cc857f0702ecf9b1470526c0dd37f7
  found:
    separator: ;
    encoding: cp1252
    header: true
    skip_rows: 2
    date_order: day/month/year
    decimal_mark: ','
  loaded:
  - file: sales.csv
    fingerprint: c4805844fcadc6fe018681b48c5eddca
  notes:
  - The file is separated by semicolons. Read dates as day/month/year. Read numbers with decimal commas. Left out 1 title row above the header.
  recipe: fields.recipe
- step: 3
  sentence: Load the file report.csv as Report separated by ";", with no header, skipping 1 row, skipping the last 1 row, with Column2 as text, treating "none" as missing, keeping empty rows
  makes:
    dataset: Report
    version: 1
    rows: 3
    columns:
      Column1: integer
      Column2: text
    fingerprint: 1c182cd85600c11d706c4c6cbe836c9b
  found:
    separator: ;
    encoding: utf-8
    header: false
    skip_rows: 1
    skip_last_rows: 1
    column_types:
    - - Column2
      - text
    missing_marks:
    - none
    keep_empty_rows: true
  loaded:
  - file: report.csv
    fingerprint: 145b3afad9add493e72e86913880c529
  notes:
  - Left out 1 row, from "End" on.
  recipe: fields.recipe
- step: 4
  sentence: Load the file report.csv as Cut skipping 1 row, stopping before the row that starts with "End", with all columns as text
  makes:
    dataset: Cut
    version: 1
    rows: 1
    columns:
      '1': text
      '007': text
    fingerprint: 94e42f7e584ad89ba85831ec8ea97962
  found:
    separator: ;
    encoding: utf-8
    header: true
    skip_rows: 1
    stop_before: End
    all_text: true
  loaded:
  - file: report.csv
    fingerprint: 145b3afad9add493e72e86913880c529
  notes:
  - The file is separated by semicolons. Left out 1 row, from "End" on. Left out 1 empty row.
  - The header has only numbers or dates. If they are data, add `with no header`.
  recipe: fields.recipe
- step: 5
  sentence: Load the file budget.xlsx as Cells from the cells A1:B3
  makes:
    dataset: Cells
    version: 1
    rows: 2
    columns:
      a: integer
      b: integer
    fingerprint: 010bb4f1f2248a29e32e757075c54e92
  found:
    header: true
    skip_rows: 0
    cells: A1:B3
  loaded:
  - file: budget.xlsx
    fingerprint: 6553ce1425ebe140d4335b668b02f007
  recipe: fields.recipe
- step: 6
  sentence: Load the files "part_*.csv" as Parts
  makes:
    dataset: Parts
    version: 1
    rows: 1
    columns:
      n: integer
    fingerprint: e9692e14dfd29ae2e795e169515bc34e
  found:
    separator: ','
    encoding: utf-8
    header: true
    skip_rows: 0
  loaded:
  - file: part_1.csv
    fingerprint: ef965e225a4c953f6ab73be2420b323f
  notes:
  - Left out part_out.csv, which these steps save.
  recipe: fields.recipe
  left_out:
  - part_out.csv
- step: 7
  sentence: Use Totals, version 1 from run 1
  reads:
  - dataset: Totals
    version: 1
    rows: 2
    run: 1
    fingerprint: 2522ed11eb6a38349a85d7b313e7e3a4
  notes:
  - Totals is version 1 from run 1.
  recipe: fields.recipe
- step: 8
  sentence: Save Totals, version 1 from run 1 as part_out.csv
  reads:
  - dataset: Totals
    version: 1
    rows: 2
    run: 1
    fingerprint: 2522ed11eb6a38349a85d7b313e7e3a4
  saved:
  - file: part_out.csv
    fingerprint: 7790a3ced47b02e90953a664db047d2f
  notes:
  - Totals is version 1 from run 1.
  recipe: fields.recipe
- step: 9
  sentence: Load the file part_out.csv as Reloaded
  makes:
    dataset: Reloaded
    version: 1
    rows: 2
    columns:
      Region: text
      Total: decimal
      Orders: integer
    fingerprint: 2522ed11eb6a38349a85d7b313e7e3a4
  found:
    separator: ','
    encoding: utf-8
    header: true
    skip_rows: 0
    decimal_mark: .
  loaded:
  - file: part_out.csv
    fingerprint: 7790a3ced47b02e90953a664db047d2f
  recipe: fields.recipe
