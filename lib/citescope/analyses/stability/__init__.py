"""The `citescope stability` command. Its entry point is `job.run_stability`."""
