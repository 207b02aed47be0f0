from jobtrace.core.manifest import Manifest

MANIFEST = Manifest(
    "dataframes",
    hot_calls={
        ("pandas.concat", "pandas.*append", "numpy.append", "*.concatenate", "*.vstack", "*.hstack"): (
            "Growing a table or an array piece by piece copies all of it each time: collect the pieces, and join once."
        ),
        ("pandas.*merge", "pandas.*.join"): (
            "A key that repeats on both sides multiplies the rows: check with `validate`. Merge once, not in a loop."
        ),
        ("pandas.*to_datetime",): "Convert the whole column in one call, and give its format.",
        ("pandas.*to_sql",): "Give each call many rows. For large tables, use the database's bulk load, such as COPY.",
        ("pandas.read_sql*",): "Filter and aggregate in the query, and ask only for the columns that are needed.",
        ("pandas.*_excel",): "Open each workbook once, try the calamine engine, or keep a copy in a binary format.",
        ("openpyxl.*.max_row", "openpyxl.*.max_column"): (
            "That goes through every cell each time: keep the number in a variable, or use append."
        ),
        ("openpyxl.ReadOnlyWorksheet._get_cell",): "A read-only sheet is parsed anew for each cell: use iter_rows.",
        ("pandas.*_parquet", "pandas.*_feather"): (
            "Read each file once, with only the columns needed. Many small files cost far more than a few large ones."
        ),
        ("pandas.read_*", "pandas.*Reader.*", "pandas.*.to_csv", "numpy.genfromtxt", "numpy.loadtxt"): (
            "Read or write each file once, with only the columns needed, by the C engine or in a binary format."
        ),
        ("pandas.*.__eq__", "pandas.*.isin", "pandas.*.query"): (
            "If that filters the whole table for each item, index or group it once, or merge the two tables."
        ),
        ("pandas.*.iterrows", "pandas.*.apply", "numpy.vectorize*"): (
            "Work on whole columns, with merge, groupby's own functions or arithmetic, not row by row or by group."
        ),
        ("pandas.*.transform", "pandas.*.agg*"): (
            "If that is given a Python function, or is called for each item, use groupby's own functions, once."
        ),
        ("polars.*.map_elements", "polars.*.map_rows", "polars.*.iter_rows"): (
            "That runs Python for each row: use polars' own expressions on whole columns."
        ),
        ("pandas.*.__*",): (
            "If that is done row by row or by group, work on whole columns, with merge, groupby's own functions or"
            " arithmetic."
        ),
    },
)
