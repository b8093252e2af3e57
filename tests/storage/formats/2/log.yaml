format: 2
ladle: 0.2.0
steps:
- step: 1
  sentence: Set the variable Floor to 5
  recipe: main.recipe
- step: 2
  sentence: Set the variable Label to "may"
  recipe: main.recipe
- step: 3
  sentence: Set the variable Since to 2020-05-13
  recipe: main.recipe
- step: 4
  sentence: Load the file notations.csv as Notations
  makes:
    dataset: Notations
    version: 1
    rows: 3
    columns:
      Id: integer
      Name: text
      Rate: decimal
      Price: money (€)
      Share: percent
      Paid: boolean
      Day: date
      Seen: datetime
      Zoned: datetime with a zone
      Opens: time
      Nothing: no type
    fingerprint: 6a25b7fc4e2e30f0d45e7dbf29b825e7
  found:
    separator: ;
    encoding: utf-8
    header: true
    skip_rows: 0
    date_order: day/month/year
    decimal_mark: ','
  loaded:
  - file: notations.csv
    fingerprint: aafe4e121929a9c7ac6e685426b815f7
  notes:
  - The file is separated by semicolons. Read dates as day/month/year. Read numbers with decimal commas. Read two-digit years as 1969 to 2068.
  recipe: main.recipe
- step: 5
  sentence: Load the file types.csv as Types
  makes:
    dataset: Types
    version: 1
    rows: 3
    columns:
      Id: integer
      Name: text
      Zip: text
      Big: integer
      Rate: decimal
      Ratio: float
      Price: money ($)
      Share: percent
      Paid: boolean
      Day: date
      Seen: datetime
      Zoned: datetime with a zone
      Opens: time
      Nothing: no type
    fingerprint: f7860c95aa7ad4055a3980c4cd0ddf66
  found:
    separator: ','
    encoding: utf-8
    header: true
    skip_rows: 0
    decimal_mark: .
  loaded:
  - file: types.csv
    fingerprint: 03106d47756abbacace315705759a28c
  recipe: main.recipe
- step: 6
  sentence: Sort by Id descending
  reads:
  - dataset: Types
    version: 1
    rows: 3
  makes:
    dataset: Types
    version: 2
    rows: 3
    columns:
      Id: integer
      Name: text
      Zip: text
      Big: integer
      Rate: decimal
      Ratio: float
      Price: money ($)
      Share: percent
      Paid: boolean
      Day: date
      Seen: datetime
      Zoned: datetime with a zone
      Opens: time
      Nothing: no type
    fingerprint: 51ecd84cd038f5c70a599242219c8685
  recipe: main.recipe
- step: 7
  sentence: Load the file sales.csv as Sales with the encoding cp1252
  makes:
    dataset: Sales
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
  recipe: main.recipe
- step: 8
  sentence: Drop duplicates
  reads:
  - dataset: Sales
    version: 1
    rows: 4
  makes:
    dataset: Sales
    version: 2
    rows: 3
    columns:
      Id: integer
      Region: text
      Tag: date
      Betrag: decimal
    fingerprint: c793f21c0bf2b5bd0c05d9d1f67e0821
  notes:
  - Dropped 1 duplicate row.
  recipe: main.recipe
- step: 9
  sentence: Check that Id is unique
  reads:
  - dataset: Sales
    version: 2
    rows: 3
  recipe: main.recipe
- step: 10
  sentence: Keep the rows where Tag is after Since and Betrag is not missing
  reads:
  - dataset: Sales
    version: 2
    rows: 3
  makes:
    dataset: Sales
    version: 3
    rows: 2
    columns:
      Id: integer
      Region: text
      Tag: date
      Betrag: decimal
    fingerprint: efe0bc79b5df6242b3aa2ea539eed084
  notes:
  - Dropped 1 row.
  recipe: main.recipe
- step: 11
  sentence: Create the column Large as Betrag > Floor
  reads:
  - dataset: Sales
    version: 3
    rows: 2
  makes:
    dataset: Sales
    version: 4
    rows: 2
    columns:
      Id: integer
      Region: text
      Tag: date
      Betrag: decimal
      Large: boolean
    fingerprint: bbaafb0a872488f21a68c5d3491a6676
  recipe: main.recipe
- step: 12
  sentence: Create the column Running as the running total of Betrag for each Region
  reads:
  - dataset: Sales
    version: 4
    rows: 2
  makes:
    dataset: Sales
    version: 5
    rows: 2
    columns:
      Id: integer
      Region: text
      Tag: date
      Betrag: decimal
      Large: boolean
      Running: decimal
    fingerprint: a2a84ae19c743fbcbb42ad83774956c8
  recipe: main.recipe
- step: 13
  sentence: Concatenate the datasets Sales, version 1 and Sales, version 2 remove all duplicates
  reads:
  - dataset: Sales
    version: 1
    rows: 4
  - dataset: Sales
    version: 2
    rows: 3
  makes:
    dataset: Sales_Concatenate
    version: 1
    rows: 3
    columns:
      Id: integer
      Region: text
      Tag: date
      Betrag: decimal
    fingerprint: c793f21c0bf2b5bd0c05d9d1f67e0821
  notes:
  - Dropped 4 duplicate rows.
  recipe: main.recipe
- step: 14
  sentence: Union Sales, version 2 and Sales, version 2 as Twice
  reads:
  - dataset: Sales
    version: 2
    rows: 3
  - dataset: Sales
    version: 2
    rows: 3
  makes:
    dataset: Twice
    version: 1
    rows: 6
    columns:
      Id: integer
      Region: text
      Tag: date
      Betrag: decimal
    fingerprint: 9fb81ab6d2b5265ed7e905fbc1b1f9ed
  recipe: main.recipe
- step: 15
  sentence: Compute the sum of Betrag as Total and the count of rows as Orders for each Region and call it Totals
  reads:
  - dataset: Twice
    version: 1
    rows: 6
  makes:
    dataset: Totals
    version: 1
    rows: 2
    columns:
      Region: text
      Total: decimal
      Orders: integer
    fingerprint: 2522ed11eb6a38349a85d7b313e7e3a4
  recipe: main.recipe
- step: 16
  sentence: Append the variable Label to Totals repeating all rows
  reads:
  - dataset: Totals
    version: 1
    rows: 2
  makes:
    dataset: Totals_ColumnUnion
    version: 1
    rows: 2
    columns:
      Region: text
      Total: decimal
      Orders: integer
      Label: text
    fingerprint: 2a79f68bd665b50f6ff428c14b89ddd4
  recipe: main.recipe
- step: 17
  sentence: Merge Totals and Sales, version 2 horizontally aligning row 2 of Totals with row 1 of Sales, keeping all rows
  reads:
  - dataset: Totals
    version: 1
    rows: 2
  - dataset: Sales
    version: 2
    rows: 3
  makes:
    dataset: Totals_Merge
    version: 1
    rows: 4
    columns:
      Region: text
      Total: decimal
      Orders: integer
      Id: integer
      Region_1: text
      Tag: date
      Betrag: decimal
    fingerprint: 30413eb793b246c9e7765f89568a9769
  notes:
  - Where its name was taken, Region is Region_1.
  recipe: main.recipe
- step: 18
  sentence: Join Sales, version 2 and Types on Id
  reads:
  - dataset: Sales
    version: 2
    rows: 3
  - dataset: Types
    version: 2
    rows: 3
  makes:
    dataset: Sales_Join
    version: 1
    rows: 3
    columns:
      Id: integer
      Region: text
      Tag: date
      Betrag: decimal
      Name: text
      Zip: text
      Big: integer
      Rate: decimal
      Ratio: float
      Price: money ($)
      Share: percent
      Paid: boolean
      Day: date
      Seen: datetime
      Zoned: datetime with a zone
      Opens: time
      Nothing: no type
    fingerprint: 7dc060de8cab43f192a12db89bbe02d0
  recipe: main.recipe
- step: 19
  sentence: Keep the columns Id, Region, Price and Betrag
  reads:
  - dataset: Sales_Join
    version: 1
    rows: 3
  makes:
    dataset: Sales_Join
    version: 2
    rows: 3
    columns:
      Id: integer
      Region: text
      Price: money ($)
      Betrag: decimal
    fingerprint: 6f2b5f50b5654d3aaf39f4d741aeabc8
  recipe: main.recipe
- step: 20
  sentence: Pivot Region with the sum of Betrag for each Id and call it Wide
  reads:
  - dataset: Sales_Join
    version: 2
    rows: 3
  makes:
    dataset: Wide
    version: 1
    rows: 3
    columns:
      Id: integer
      Süd: decimal
      West: decimal
    fingerprint: d5eb2da2be6117ac299c0afe89da3116
  recipe: main.recipe
- step: 21
  sentence: Unpivot all columns except Id into Region and Betrag
  reads:
  - dataset: Wide
    version: 1
    rows: 3
  makes:
    dataset: Wide
    version: 2
    rows: 6
    columns:
      Id: integer
      Region: text
      Betrag: decimal
    fingerprint: 5ac79443e9e82bc8e782b66f725597f4
  recipe: main.recipe
- step: 22
  sentence: Compare Sales, version 2 with Sales, version 4 by Id
  reads:
  - dataset: Sales
    version: 2
    rows: 3
  - dataset: Sales
    version: 4
    rows: 2
  makes:
    dataset: Sales_Compare
    version: 1
    rows: 1
    columns:
      Id: integer
      Change: text
      Column: text
      Before: text
      After: text
    fingerprint: 497d4c001f585e25e6519f9b9bf53834
  notes:
  - 'Not compared, being only in the new dataset (Sales, version 4): Large.'
  - 0 rows added, 1 removed, 0 changed.
  recipe: main.recipe
- step: 23
  sentence: Rename the dataset Twice to Doubled
  reads:
  - dataset: Twice
    version: 1
    rows: 6
  makes:
    dataset: Doubled
    version: 1
    rows: 6
    columns:
      Id: integer
      Region: text
      Tag: date
      Betrag: decimal
    fingerprint: 9fb81ab6d2b5265ed7e905fbc1b1f9ed
  recipe: main.recipe
- step: 24
  sentence: Save Totals as "totals_{Label}.csv"
  reads:
  - dataset: Totals
    version: 1
    rows: 2
    fingerprint: 2522ed11eb6a38349a85d7b313e7e3a4
  saved:
  - file: totals_may.csv
    fingerprint: 7790a3ced47b02e90953a664db047d2f
  recipe: main.recipe
