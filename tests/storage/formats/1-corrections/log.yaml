format: 1
ladle: 0.1.0
steps:
- step: 1
  sentence: Load the file people.csv as Small
  makes:
    dataset: Small
    version: 1
    rows: 4
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
    fingerprint: aa7191445bf08adf076dce2aa2484c5f
  found:
    separator: ','
    encoding: utf-8
    header: true
    skip_rows: 0
    decimal_mark: .
  loaded:
  - file: people.csv
    fingerprint: 88ffaa0eed50f8f464cd3dd89616ca18
  recipe: main.recipe
- step: 2
  sentence: Load the file large.parquet as Large
  makes:
    dataset: Large
    version: 1
    rows: 40000
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
    fingerprint: df714dde3da9811d62c5a376d3c57ff8
  loaded:
  - file: large.parquet
    fingerprint: 04cb02b3987a40add7c33729fbb58bab
  recipe: main.recipe
- step: 3
  sentence: Use Small, version 1
  reads:
  - dataset: Small
    version: 1
    rows: 4
  recipe: main.recipe
- step: 4
  sentence: Drop duplicates by Email
  reads:
  - dataset: Small
    version: 1
    rows: 4
  makes:
    dataset: Small
    version: 2
    rows: 2
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
    fingerprint: 9a1546186f7e3358473e8c9f6162043b
  notes:
  - Dropped 2 duplicate rows.
  recipe: main.recipe
- step: 5
  sentence: Use Small, version 1
  reads:
  - dataset: Small
    version: 1
    rows: 4
  recipe: main.recipe
- step: 6
  sentence: Keep only the duplicates by Email
  reads:
  - dataset: Small
    version: 1
    rows: 4
  makes:
    dataset: Small
    version: 3
    rows: 4
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
    fingerprint: aa7191445bf08adf076dce2aa2484c5f
  notes:
  - Dropped 0 rows.
  recipe: main.recipe
- step: 7
  sentence: Use Small, version 1
  reads:
  - dataset: Small
    version: 1
    rows: 4
  recipe: main.recipe
- step: 8
  sentence: Trim all columns
  reads:
  - dataset: Small
    version: 1
    rows: 4
  makes:
    dataset: Small
    version: 4
    rows: 4
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
    fingerprint: e1bbc4dc8a7c23bbc9db6b73685b71d8
  notes:
  - Trimmed 1 value.
  recipe: main.recipe
- step: 9
  sentence: Use Small, version 1
  reads:
  - dataset: Small
    version: 1
    rows: 4
  recipe: main.recipe
- step: 10
  sentence: Create the column Clean as trim(Name)
  reads:
  - dataset: Small
    version: 1
    rows: 4
  makes:
    dataset: Small
    version: 5
    rows: 4
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
      Clean: text
    fingerprint: 3c52f29b79fce5c3cb7e443453327112
  recipe: main.recipe
- step: 11
  sentence: Use Small, version 1
  reads:
  - dataset: Small
    version: 1
    rows: 4
  recipe: main.recipe
- step: 12
  sentence: Create the column Place as the rank of Score in order of Entered
  reads:
  - dataset: Small
    version: 1
    rows: 4
  makes:
    dataset: Small
    version: 6
    rows: 4
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
      Place: integer
    fingerprint: 631c9ac72e4f30a1df80238ddeaee1d0
  recipe: main.recipe
- step: 13
  sentence: Use Small, version 1
  reads:
  - dataset: Small
    version: 1
    rows: 4
  recipe: main.recipe
- step: 14
  sentence: Create the column Third as round(Score / 2, 2)
  reads:
  - dataset: Small
    version: 1
    rows: 4
  makes:
    dataset: Small
    version: 7
    rows: 4
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
      Third: decimal
    fingerprint: af2d9fe2f0b00b852d5da4232e607b6e
  recipe: main.recipe
- step: 15
  sentence: Use Small, version 1
  reads:
  - dataset: Small
    version: 1
    rows: 4
  recipe: main.recipe
- step: 16
  sentence: Create the column Label as concat(round(Net / 3, 1), "!")
  reads:
  - dataset: Small
    version: 1
    rows: 4
  makes:
    dataset: Small
    version: 8
    rows: 4
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
      Label: text
    fingerprint: bf5e54cfb7cdbfd488555ddc2d523b98
  recipe: main.recipe
- step: 17
  sentence: Use Small, version 1
  reads:
  - dataset: Small
    version: 1
    rows: 4
  recipe: main.recipe
- step: 18
  sentence: Create the column Gross as Net + coalesce(Tax, 0)
  reads:
  - dataset: Small
    version: 1
    rows: 4
  makes:
    dataset: Small
    version: 9
    rows: 4
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
      Gross: decimal
    fingerprint: 5ebf330bd9eaa60087fd6a10240e2f84
  recipe: main.recipe
- step: 19
  sentence: Use Small, version 1
  reads:
  - dataset: Small
    version: 1
    rows: 4
  recipe: main.recipe
- step: 20
  sentence: Create the column Running as the running total of Net
  reads:
  - dataset: Small
    version: 1
    rows: 4
  makes:
    dataset: Small
    version: 10
    rows: 4
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
      Running: decimal
    fingerprint: 9f62b3b29d6778340b6845852160492c
  recipe: main.recipe
- step: 21
  sentence: Use Small, version 1
  reads:
  - dataset: Small
    version: 1
    rows: 4
  recipe: main.recipe
- step: 22
  sentence: Compute the sum of Net as Total for each Email
  reads:
  - dataset: Small
    version: 1
    rows: 4
  makes:
    dataset: Small_Compute
    version: 1
    rows: 2
    columns:
      Email: text
      Total: decimal
    fingerprint: ca3bbc5132855ba39266a14e1506e343
  recipe: main.recipe
- step: 23
  sentence: Use Small, version 1
  reads:
  - dataset: Small
    version: 1
    rows: 4
  recipe: main.recipe
- step: 24
  sentence: Split Tags by ";" into rows and columns
  reads:
  - dataset: Small
    version: 1
    rows: 4
  makes:
    dataset: Small
    version: 11
    rows: 4
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      rows: text
      columns: text
    fingerprint: 5771f1aa9c85f5216846fb598e1aaeb5
  notes:
  - 1 value had no part for columns.
  recipe: main.recipe
- step: 25
  sentence: Use Small, version 1
  reads:
  - dataset: Small
    version: 1
    rows: 4
  recipe: main.recipe
- step: 26
  sentence: Split Name by "o" into rows
  reads:
  - dataset: Small
    version: 1
    rows: 4
  makes:
    dataset: Small
    version: 12
    rows: 4
    columns:
      Email: text
      rows: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
    fingerprint: 87b25ed54087b6e8435ec1f71667fd4b
  recipe: main.recipe
- step: 27
  sentence: Use Small, version 1
  reads:
  - dataset: Small
    version: 1
    rows: 4
  recipe: main.recipe
- step: 28
  sentence: Split Name by "o" into columns
  reads:
  - dataset: Small
    version: 1
    rows: 4
  makes:
    dataset: Small
    version: 13
    rows: 4
    columns:
      Email: text
      columns: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
    fingerprint: 3cc9a7237f52317eb0413fd40380086d
  recipe: main.recipe
- step: 29
  sentence: Use Large, version 1
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  recipe: main.recipe
- step: 30
  sentence: Drop duplicates by Email
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  makes:
    dataset: Large
    version: 2
    rows: 2
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
    fingerprint: 9a1546186f7e3358473e8c9f6162043b
  notes:
  - Dropped 39,998 duplicate rows.
  recipe: main.recipe
- step: 31
  sentence: Use Large, version 1
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  recipe: main.recipe
- step: 32
  sentence: Keep only the duplicates by Email
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  makes:
    dataset: Large
    version: 3
    rows: 40000
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
  notes:
  - Dropped 0 rows.
  recipe: main.recipe
- step: 33
  sentence: Use Large, version 1
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  recipe: main.recipe
- step: 34
  sentence: Trim all columns
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  makes:
    dataset: Large
    version: 4
    rows: 40000
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
  notes:
  - Trimmed 10,000 values.
  recipe: main.recipe
- step: 35
  sentence: Use Large, version 1
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  recipe: main.recipe
- step: 36
  sentence: Create the column Clean as trim(Name)
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  makes:
    dataset: Large
    version: 5
    rows: 40000
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
      Clean: text
  recipe: main.recipe
- step: 37
  sentence: Use Large, version 1
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  recipe: main.recipe
- step: 38
  sentence: Create the column Place as the rank of Score in order of Entered
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  makes:
    dataset: Large
    version: 6
    rows: 40000
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
      Place: integer
  recipe: main.recipe
- step: 39
  sentence: Use Large, version 1
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  recipe: main.recipe
- step: 40
  sentence: Create the column Third as round(Score / 2, 2)
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  makes:
    dataset: Large
    version: 7
    rows: 40000
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
      Third: decimal
  recipe: main.recipe
- step: 41
  sentence: Use Large, version 1
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  recipe: main.recipe
- step: 42
  sentence: Create the column Label as concat(round(Net / 3, 1), "!")
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  makes:
    dataset: Large
    version: 8
    rows: 40000
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
      Label: text
  recipe: main.recipe
- step: 43
  sentence: Use Large, version 1
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  recipe: main.recipe
- step: 44
  sentence: Create the column Gross as Net + coalesce(Tax, 0)
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  makes:
    dataset: Large
    version: 9
    rows: 40000
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
      Gross: decimal
  recipe: main.recipe
- step: 45
  sentence: Use Large, version 1
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  recipe: main.recipe
- step: 46
  sentence: Create the column Running as the running total of Net
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  makes:
    dataset: Large
    version: 10
    rows: 40000
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
      Running: decimal
  recipe: main.recipe
- step: 47
  sentence: Use Large, version 1
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  recipe: main.recipe
- step: 48
  sentence: Compute the sum of Net as Total for each Email
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  makes:
    dataset: Large_Compute
    version: 1
    rows: 2
    columns:
      Email: text
      Total: decimal
    fingerprint: 6fbd8e229ea21a472527581b5f9f0b37
  recipe: main.recipe
- step: 49
  sentence: Use Large, version 1
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  recipe: main.recipe
- step: 50
  sentence: Split Tags by ";" into rows and columns
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  makes:
    dataset: Large
    version: 11
    rows: 40000
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      rows: text
      columns: text
  notes:
  - 10,000 values had no part for columns.
  recipe: main.recipe
- step: 51
  sentence: Use Large, version 1
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  recipe: main.recipe
- step: 52
  sentence: Split Name by "o" into rows
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  makes:
    dataset: Large
    version: 12
    rows: 40000
    columns:
      Email: text
      rows: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
  recipe: main.recipe
- step: 53
  sentence: Use Large, version 1
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  recipe: main.recipe
- step: 54
  sentence: Split Name by "o" into columns
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  makes:
    dataset: Large
    version: 13
    rows: 40000
    columns:
      Email: text
      columns: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
  recipe: main.recipe
- step: 55
  sentence: Use Small, version 1
  reads:
  - dataset: Small
    version: 1
    rows: 4
  recipe: main.recipe
- step: 56
  sentence: Set the variable Name to "a variable"
  recipe: main.recipe
- step: 57
  sentence: Save to the table people in the database shop.db replacing it
  reads:
  - dataset: Small
    version: 1
    rows: 4
  recipe: main.recipe
- step: 58
  sentence: Use Large, version 1
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  recipe: main.recipe
- step: 59
  sentence: Create the column Half as round(Score / 2, 0)
  reads:
  - dataset: Large
    version: 1
    rows: 40000
  makes:
    dataset: Large
    version: 14
    rows: 40000
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
      Half: integer
  recipe: main.recipe
- step: 60
  sentence: Keep the rows where Half > 2
  reads:
  - dataset: Large
    version: 14
    rows: 40000
  makes:
    dataset: Large
    version: 15
    rows: 30000
    columns:
      Email: text
      Name: text
      Score: integer
      Entered: date
      Net: decimal
      Tax: decimal
      Tags: text
      Half: integer
    fingerprint: b184deef8d191e2073c95689ba3be546
  notes:
  - Dropped 10,000 rows.
  recipe: main.recipe
