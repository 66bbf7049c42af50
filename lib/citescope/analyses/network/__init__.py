"""The `citescope network` command. Its entry point is `job.run_network`."""
