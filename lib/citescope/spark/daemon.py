"""The process that a local Spark forks its Python workers from: PySpark's own, with the slow imports done once."""

import gc
import importlib
import os
import sys

PRELOADED = ("pandas", "pyarrow.compute", "pyarrow.parquet", "pyspark.worker", "citescope.storage.stages")


def main() -> None:
    # Spark puts PySpark's zip and its own jar first. The installed copy is already compiled, and with no archive on the
    # path a worker need not read their directories again before every task.
    sys.path[:] = [path for path in sys.path if not path.endswith((".zip", ".jar"))]
    sys.path_importer_cache.clear()
    # The daemon may have no other thread when it forks. Importing pyarrow would start jemalloc's, and NumPy OpenBLAS's.
    os.environ |= {"JE_ARROW_MALLOC_CONF": "background_thread:false", "OPENBLAS_NUM_THREADS": "1"}
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    gc.disable()
    for module in PRELOADED:
        importlib.import_module(module)
    from numba.core.registry import cpu_target
    from pyspark.daemon import manager

    cpu_target.target_context.refresh()  # Numba's set-up, otherwise paid at each worker's first kernel.
    # A worker collects garbage after every task, and skips frozen objects.
    gc.freeze()
    gc.enable()
    manager()


if __name__ == "__main__":
    main()
