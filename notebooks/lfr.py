# Databricks notebook source
# MAGIC %md
# MAGIC # The toy model
# MAGIC Drops keywords from LFR graphs, whose communities are planted. At rho = 0 each node has its community's keyword,
# MAGIC and at rho = 1 the keywords are shuffled. It needs no data.

# COMMAND ----------

# MAGIC %pip install --quiet /Volumes/main/default/citescope/citescope-0.2.0-py3-none-any.whl

# COMMAND ----------

dbutils.widgets.text("output", "/Volumes/main/default/citescope/lfr", "Output directory")
dbutils.widgets.text("schema", "main.citescope_lfr", "Schema for the result tables")
dbutils.widgets.text("sizes", "2000,4000,8000", "Nodes per graph")
dbutils.widgets.text("replicates", "50", "Graphs of each size")
dbutils.widgets.text("rho", "0,0.2385,1", "Shares of shuffled keywords")

# COMMAND ----------

import citescope

model = {name: dbutils.widgets.get(name) for name in ("sizes", "replicates", "rho")}
results = citescope.run_lfr(spark, citescope.Study.from_dict({"lfr": model}, output=dbutils.widgets.get("output")))
print(results)

# COMMAND ----------

# MAGIC %md
# MAGIC ## Mean NMI after each dropped keyword

# COMMAND ----------

results.save_as_tables(spark, dbutils.widgets.get("schema"))
display(spark.table(f"{dbutils.widgets.get('schema')}.mean_curves").where("measure = 'nmi'"))

# COMMAND ----------

displayHTML(results.page)
