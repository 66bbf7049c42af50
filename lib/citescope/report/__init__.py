"""Stored tables in, figures and one offline HTML page out."""
