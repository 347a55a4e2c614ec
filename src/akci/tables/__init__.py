"""Tables: typed columns from arrays, DataFrames and files."""
