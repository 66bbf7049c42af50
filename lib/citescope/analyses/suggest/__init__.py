"""The `citescope suggest` command. Its entry point is `job.run_suggest`."""
