# Databricks notebook source
# MAGIC %md
# MAGIC # Would the map survive other keywords?
# MAGIC Runs the stability study on a table of papers, saves the results as tables and shows the report.
# MAGIC The next cell installs the wheel of `make databricks-wheel`, which requires no PySpark.

# COMMAND ----------

# MAGIC %pip install --quiet /Volumes/main/default/citescope/citescope-0.2.0-py3-none-any.whl

# COMMAND ----------

dbutils.widgets.text("papers", "main.default.papers", "Table of papers: id, title, abstract, year, references")
dbutils.widgets.text("query", '"neural network" OR "decision tree" OR "random forest"', "The field's search string")
dbutils.widgets.text("schema", "main.citescope", "Schema for the result tables")
dbutils.widgets.text("output", "/Volumes/main/default/citescope/results", "Output directory, on a volume")
dbutils.widgets.text("settings", "", "Other settings, as network.relation=extended; source.until=2020")

# COMMAND ----------

import citescope

study = citescope.Study.from_dict(
    {"query": dbutils.widgets.get("query"), "source": {"format": "catalog", "path": dbutils.widgets.get("papers")}},
    [setting for setting in dbutils.widgets.get("settings").split(";") if setting.strip()],
    dbutils.widgets.get("output"),
)
results = citescope.run_stability(spark, study)
print(results)

# COMMAND ----------

# MAGIC %md
# MAGIC ## The effect of leaving out each term
# MAGIC `loss` says whether topics leave with the term. `effect` is the share of a remaining paper's topic that changes,
# MAGIC beyond search noise, and `regroup` compares it with the tolerance.

# COMMAND ----------

results.save_as_tables(spark, dbutils.widgets.get("schema"))
verdicts = spark.table(f"{dbutils.widgets.get('schema')}.verdicts").where("level = 'topic'")
display(verdicts.select("keyword", "coverage", "loss", "regroup", "effect", "low", "high"))

# COMMAND ----------

displayHTML(results.page)
