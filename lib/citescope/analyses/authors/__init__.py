"""The `citescope authors` command. Its entry point is `job.run_authors`."""
