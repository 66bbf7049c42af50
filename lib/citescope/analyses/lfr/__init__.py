"""The `citescope lfr` command. Its entry point is `job.run_lfr`."""
