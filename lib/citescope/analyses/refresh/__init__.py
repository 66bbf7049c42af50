"""The `citescope refresh` command. Its entry point is `job.run_refresh`."""
