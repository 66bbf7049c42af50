"""The `citescope fetch` command. Its entry point is `job.run_fetch`."""
