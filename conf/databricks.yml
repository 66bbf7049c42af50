# Runs `citescope refresh` every morning. From this directory:
#   databricks bundle deploy --var node_type=i3.xlarge
# It has not been deployed by this project; docs/databricks.md says what was tested instead.
bundle:
  name: citescope

variables:
  study:
    description: The study file. Its source must be on a volume too.
    default: /Volumes/main/default/citescope/study.toml
  output:
    description: The directory for results, on a volume.
    default: /Volumes/main/default/citescope/results
  node_type:
    description: An instance type of your cloud, with 4 GB a core or more.

artifacts:
  citescope:
    type: whl
    path: .
    build: python ../scripts/build_databricks_wheel.py dist

resources:
  jobs:
    refresh:
      name: citescope refresh
      max_concurrent_runs: 1
      schedule:
        quartz_cron_expression: "0 0 6 * * ?"
        timezone_id: UTC
        pause_status: UNPAUSED
      job_clusters:
        - job_cluster_key: citescope
          new_cluster:
            spark_version: 18.x-scala2.13
            data_security_mode: SINGLE_USER
            node_type_id: ${var.node_type}
            num_workers: 4
            spark_conf:
              spark.speculation: "false"
      tasks:
        - task_key: refresh
          job_cluster_key: citescope
          # A second attempt resumes from the finished work.
          max_retries: 1
          python_wheel_task:
            package_name: citescope
            entry_point: citescope
            parameters: [refresh, "${var.study}", --output, "${var.output}"]
          libraries:
            - whl: ./dist/*.whl
            # The jar and the Python package must be of one version.
            - pypi: { package: graphframes-py==0.12.3 }
            - maven: { coordinates: "io.graphframes:graphframes-spark4_2.13:0.12.3" }

targets:
  default:
    default: true
