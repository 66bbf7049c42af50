"""One module or package for each command that analyses a study."""
