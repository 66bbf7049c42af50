"""Normalising text and matching keywords in it. No Spark and no files."""
