"""Runs one job, and then keeps the driver's UI up."""

import threading

from pyspark.sql import SparkSession

spark = SparkSession.builder.master("local[1]").appName("etl").getOrCreate()
print("counted", spark.range(10).count(), flush=True)
threading.Event().wait(600)
