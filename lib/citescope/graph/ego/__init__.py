"""Features of a name's papers and coauthors that indicate whether it stands for several people."""
