"""The `citescope bursts` command. Its entry point is `job.run_bursts`."""
