"""SparkSession set-up, task fan-out and GraphFrames."""
