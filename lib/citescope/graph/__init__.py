"""Graph algorithms: arrays in, arrays out. No Spark and no files."""
