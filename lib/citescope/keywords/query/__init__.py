"""The query language: Web of Science and Scopus searches, parsed into a tree and formatted from one."""
