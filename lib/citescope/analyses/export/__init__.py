"""The `citescope export` command. Its entry point is `job.run_export`."""
