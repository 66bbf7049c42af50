import numpy as np
import pyarrow as pa
import pytest

from citescope.common.errors import InputError
from citescope.schemas.base import INT, Column, Table
from citescope.storage.files import Location
from citescope.storage.lease import Lease
from citescope.storage.stages import StageStore
from citescope.storage.task_cache import TaskResultCache

NUMBERS = Table("numbers", "", {"n": Column(INT, "")})


def build_stage(directory, inputs, built):
    def build(writer):
        built.append(inputs)
        writer.write(NUMBERS, {"n": np.arange(1000) * inputs})
        (writer.scratch / "junk").write_bytes(b"x")
        writer.facts["inputs"] = np.int64(inputs)

    return StageStore(Location(str(directory))).stage("example", inputs, build)


def test_a_stage_is_built_once_per_input(tmp_path):
    built = []
    stages = [build_stage(tmp_path, inputs, built) for inputs in (2, 3, 2)]
    assert built == [2, 3]
    assert stages[2].facts == {"inputs": 2}
    assert stages[2].table(NUMBERS)["n"].to_pylist() == list(range(0, 2000, 2))
    assert not list(tmp_path.rglob("junk"))


CORRUPTIONS = {
    "missing": lambda file: file.unlink(),
    "truncated": lambda file: file.write_bytes(file.read_bytes()[:-9]),
    "flipped": lambda file: file.write_bytes(bytes(b ^ 1 if i == 40 else b for i, b in enumerate(file.read_bytes()))),
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
@pytest.mark.parametrize("name", ["*.parquet", "COMMIT.json"])
def test_a_corrupt_stage_is_built_again(tmp_path, name, corruption):
    built = []
    build_stage(tmp_path, 2, built)
    CORRUPTIONS[corruption](next(tmp_path.rglob(name)))
    assert build_stage(tmp_path, 2, built).table(NUMBERS)["n"][999].as_py() == 1998
    assert built == [2, 2]


def test_only_the_three_stages_used_last_are_kept(tmp_path):
    built = []
    for inputs in (1, 2, 3, 1, 4, 1, 3, 2):
        build_stage(tmp_path, inputs, built)
    assert built == [1, 2, 3, 4, 2]
    assert len(list((tmp_path / "example").iterdir())) == 3


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_the_task_cache_computes_only_what_is_missing_or_corrupt(tmp_path, cluster, corruption):
    task_cache, items = TaskResultCache(Location(str(tmp_path))), {"a": 1, "b": 2, "c": 3}

    def compute_squares(number):
        return pa.table({"n": np.arange(500) ** 2 * number})

    assert task_cache.compute_missing(cluster, compute_squares, items, label="") == 3
    CORRUPTIONS[corruption](tmp_path / "b")
    assert task_cache.compute_missing(cluster, compute_squares, items, label="") == 1
    assert task_cache.read("b")["n"][10].as_py() == 200


def test_the_task_cache_stays_bounded(tmp_path):
    task_cache = TaskResultCache(Location(str(tmp_path)))
    for key in "abcdefg":
        task_cache.write(key, pa.table({"n": [1]}))
    task_cache.evict_unused(["a"])
    assert len(list(tmp_path.iterdir())) == 3
    assert task_cache.find_missing(["a"]) == []


def test_a_second_run_is_refused_until_the_first_ends(tmp_path):
    directory = Location(str(tmp_path))
    with Lease(directory) as first:
        with pytest.raises(InputError, match="Another run"), Lease(directory):
            pass
        first.confirm()
    with Lease(directory):
        assert len(list(tmp_path.iterdir())) == 1
