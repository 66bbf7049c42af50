"""The `citescope homonyms` command. Its entry point is `job.run_homonyms`."""
