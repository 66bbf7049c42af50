"""The `citescope robustness` command. Its entry point is `job.run_robustness`."""
