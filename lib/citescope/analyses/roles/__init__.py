"""The `citescope roles` command. Its entry point is `job.run_roles`."""
