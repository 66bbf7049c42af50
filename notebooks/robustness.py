# Databricks notebook source
# MAGIC %md
# MAGIC # Would the map survive other analytical choices?
# MAGIC Varies the terms, relation, optimizer, years and citations of a study, saves the results as tables and
# MAGIC shows the report.
# MAGIC The next cell installs the wheel of `make databricks-wheel`, which requires no PySpark.

# COMMAND ----------

# MAGIC %pip install --quiet /Volumes/main/default/citescope/citescope-0.2.0-py3-none-any.whl

# COMMAND ----------

dbutils.widgets.text("papers", "main.default.papers", "Table of papers: id, title, abstract, year, references")
dbutils.widgets.text("query", '"neural network" OR "decision tree" OR "random forest"', "The field's search string")
dbutils.widgets.text("schema", "main.citescope", "Schema for the result tables")
dbutils.widgets.text("output", "/Volumes/main/default/citescope/results", "Output directory, on a volume")
dbutils.widgets.text("settings", "", "Other settings, as network.relation=extended; robustness.grid=true")

# COMMAND ----------

import citescope

study = citescope.Study.from_dict(
    {"query": dbutils.widgets.get("query"), "source": {"format": "catalog", "path": dbutils.widgets.get("papers")}},
    [setting for setting in dbutils.widgets.get("settings").split(";") if setting.strip()],
    dbutils.widgets.get("output"),
)
results = citescope.run_robustness(spark, study)
print(results)

# COMMAND ----------

# MAGIC %md
# MAGIC ## The effect of each choice
# MAGIC `effect` is the share of a paper's topic that changes, beyond search noise. `coverage` is the share of the map's
# MAGIC papers that the specification also places.

# COMMAND ----------

schema = dbutils.widgets.get("schema")
results.save_as_tables(spark, schema)
specifications = spark.table(f"{schema}.specifications").where("level = 'topic'").orderBy("effect", ascending=False)
display(specifications.select("choice", "value", "coverage", "effect", "low", "high", "regroup"))

# COMMAND ----------

# MAGIC %md
# MAGIC ## Which topics are found under every choice

# COMMAND ----------

display(spark.table(f"{schema}.topic_grades").orderBy("topic"))

# COMMAND ----------

displayHTML(results.page)
