"""Table files: CSV and other delimited text, tagged text, JSON, Parquet and Excel workbooks."""
