"""The output directory under faults, with toy analyses that need no Spark."""

import errno
import itertools
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pyarrow.fs as pafs
import pytest

from citescope import InputError, Study, open_results
from citescope.analyses.run import open_run
from citescope.schemas.base import INT, Column, Table
from citescope.storage import files
from citescope.storage.files import Location


class Killed(BaseException):
    """Passes every `except Exception`, so that no clean-up runs."""


def publish(output, value, name="base", requires=(), during_build=lambda: None, study=None):
    """Two tables with `value` parts each, and that value in every row."""

    def build(writer):
        during_build()
        for suffix, part in itertools.product("ab", range(value)):
            writer.write(Table(f"{name}_{suffix}", "", {"n": Column(INT, "")}), {"n": [value]}, part)

    with open_run(None, study or Study.from_dict({}, output=output)) as run:
        return run.publish(name, [run.stage(name, value, build)], [f"value {value}"], requires)


def read_value(output):
    """The one value that the manifest and both tables agree on."""
    results = open_results(output)
    value = int(results.summary("base")[0].split()[1])
    assert list(results.base_a.n) == list(results.base_b.n) == [value] * value
    return value


def assert_pandas_reads(output, value):
    assert [list(pd.read_parquet(output / name).n) for name in ("base_a", "base_b")] == [[value] * value] * 2


def read_with_pandas(output):
    """The rows of each table that pandas opens. Any other must fail with the marker's name."""
    tables = []
    for name in "base_a", "base_b":
        try:
            tables.append(list(pd.read_parquet(output / name).n))
        except (ValueError, OSError) as error:
            assert "UNFINISHED-run-citescope-again" in str(error)
    return tables


def fail_from(patch, methods, step, error):
    """Make the storage fail at one call of these methods, and at every later one."""
    calls = itertools.count()
    for name in methods:

        def failing(location, *arguments, method=getattr(Location, name)):  # noqa: B008
            if "leases" not in location.uri and next(calls) >= step:
                raise error
            return method(location, *arguments)

        patch.setattr(Location, name, failing)


def test_a_full_disk_at_any_write_leaves_the_last_output(tmp_path):
    publish(tmp_path, 3)
    for step in itertools.count():
        shutil.rmtree(tmp_path / "_citescope/stages")
        with pytest.MonkeyPatch.context() as patch:
            fail_from(patch, ["create", "copy_to"], step, OSError(errno.ENOSPC, "No space left on device"))
            try:
                publish(tmp_path, 2)
                break
            except OSError:
                (tmp_path / "_citescope/stages").mkdir(exist_ok=True)
        assert read_value(tmp_path) == 3
        assert_pandas_reads(tmp_path, 3)
    assert step > 10 and read_value(tmp_path) == 2


def test_a_crash_at_any_step_of_publishing_shows_one_whole_result_and_is_repaired(tmp_path, monkeypatch):
    def copy_then_delete(source, target):  # As on object storage.
        source.copy_to(target)
        source.delete()

    monkeypatch.setattr(Location, "move_to", copy_then_delete)
    seen = []
    for step in itertools.count():
        output = tmp_path / str(step)
        publish(output, 2)
        with pytest.MonkeyPatch.context() as patch:
            fail_from(patch, ["create", "copy_to", "delete"], step, Killed)
            try:
                publish(output, 1)
                break
            except Killed:
                seen.append(read_value(output))
        assert read_with_pandas(output) in ([[2, 2]] * 2, [[2, 2]], [], [[1]], [[1]] * 2)
        publish(output, 5, "other")
        assert_pandas_reads(output, seen[-1])
    assert seen == sorted(seen, reverse=True) and seen.count(1) > 5 and seen.count(2) > 5


def test_study_files_of_one_name_do_not_replace_each_other_s_default_output(tmp_path, monkeypatch):
    for field in "physics", "biology":
        (tmp_path / "project" / field).mkdir(parents=True)
        (tmp_path / "project" / field / "study.toml").touch()
    monkeypatch.chdir(tmp_path / "project")
    publish(None, 1, study=Study.load("physics/study.toml"))
    with pytest.raises(InputError, match=r"another study file, .*physics/study\.toml"):
        publish(None, 2, study=Study.load("biology/study.toml"))
    assert read_value("out/study") == 1

    monkeypatch.chdir(shutil.copytree(tmp_path / "project", tmp_path / "copy"))
    publish(None, 2, study=Study.load("physics/study.toml"))
    publish(None, 3, study=Study.load("biology/study.toml", output="out/study"))
    publish(None, 4, study=Study.load("biology/study.toml"))
    assert read_value("out/study") == 4


def test_a_failed_run_leaves_the_last_output(tmp_path):
    publish(tmp_path, 3)
    with pytest.raises(ZeroDivisionError):
        publish(tmp_path, 2, during_build=lambda: 1 / 0)
    assert read_value(tmp_path) == 3 and len(list((tmp_path / "_citescope/stages/base").iterdir())) == 1


def test_results_opened_earlier_refuse_a_later_run_s_tables(tmp_path):
    earlier = publish(tmp_path, 1)
    publish(tmp_path, 2)
    with pytest.raises(InputError, match="replaced or damaged"):
        earlier.table("base_a")


def test_analyses_are_withdrawn_with_their_dependencies(tmp_path):
    publish(tmp_path, 1)
    for name, requires in ("child", ["base"]), ("grandchild", ["child"]), ("apart", []):
        publish(tmp_path, 1, name, requires)
    (tmp_path / "child_a/notes.txt").write_text("mine")
    assert len(publish(tmp_path, 1).manifest["analyses"]) == 4
    assert sorted(publish(tmp_path, 2).manifest["analyses"]) == ["apart", "base"]
    assert [file.name for file in tmp_path.glob("*child*/*")] == ["notes.txt"]
    assert not (tmp_path / "grandchild_a").exists()


@pytest.mark.parametrize("name", ["thesis.tex", "base_a/part-00000.parquet", "report.html", "manifest.json"])
def test_a_directory_with_foreign_files_is_refused(tmp_path, name):
    text = json.dumps({"format_version": 1, "analyses": {}})
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="citescope did not write"):
        publish(tmp_path, 1)
    assert [file.read_text() for file in tmp_path.rglob("*") if file.is_file()] == [text]


@pytest.mark.parametrize("name", ["base_a/part-00000.parquet", "report.html", "manifest.json"])
def test_a_file_put_into_a_claimed_directory_is_not_overwritten(tmp_path, name):
    def write_foreign_file():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("mine")

    with pytest.raises(InputError, match="not written by citescope"):
        publish(tmp_path, 1, during_build=write_foreign_file)
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize("lost", ["manifest.json", "_citescope/WRITTEN.json"])
def test_either_list_of_written_files_is_enough(tmp_path, lost):
    publish(tmp_path, 3)
    (tmp_path / lost).write_text('{"format')
    publish(tmp_path, 1)
    assert_pandas_reads(tmp_path, 1)


def test_runs_that_start_together_leave_one_whole_result(tmp_path):
    def try_publish(value):
        try:
            publish(tmp_path, value)
        except InputError as error:
            assert "Another run" in str(error)
            return None
        return value

    with ThreadPoolExecutor(4) as pool:
        finished = list(pool.map(try_publish, [1, 2, 3, 4]))
    assert read_value(tmp_path) in finished
    assert_pandas_reads(tmp_path, read_value(tmp_path))


def test_a_stalled_run_that_was_taken_over_touches_nothing(tmp_path):
    def take_over():
        shutil.rmtree(tmp_path / "_citescope/leases")
        publish(tmp_path, 2)

    with pytest.raises(InputError, match="took over"):
        publish(tmp_path, 1, during_build=take_over)
    assert read_value(tmp_path) == 2


def publish_figure(output, content):
    def build(writer):
        (writer.directory / "tables/figures/map.svg").write_bytes(content.encode())

    with open_run(None, Study.from_dict({}, output=output)) as run:
        stage = run.stage("base", content, build)
        manifest = {"format_version": 1, "versions": {"citescope": "1"}, "latest": "base"}
        manifest["analyses"] = {"base": {"files": {"figures/map.svg": stage.files["tables/figures/map.svg"]}}}
        run.output.replace(manifest, {"figures/map.svg": stage.directory / "tables/figures/map.svg"}, content)
    return {file.name: file.read_text() for file in (output / "figures").iterdir()}


def test_an_edited_figure_is_kept_and_the_current_one_is_written_beside_it(tmp_path):
    assert publish_figure(tmp_path, "first") == {"map.svg": "first"}
    assert publish_figure(tmp_path, "second") == {"map.svg": "second"}
    (tmp_path / "figures/map.svg").write_text("edited")
    for content in "second", "third":
        assert publish_figure(tmp_path, content) == {"map.svg": "edited", "map.new.svg": content}
    (tmp_path / "figures/map.svg").unlink()
    assert publish_figure(tmp_path, "fourth") == {"map.svg": "fourth"}


def test_an_edited_report_is_backed_up(tmp_path):
    publish_figure(tmp_path, "first")
    (tmp_path / "report.html").write_text("edited")
    for _ in range(2):
        publish_figure(tmp_path, "second")
    assert sorted(file.read_text() for file in tmp_path.glob("report*.html")) == ["edited", "second"]


@pytest.mark.parametrize("has_results", [False, True])
def test_a_read_only_output_raises_an_input_error(tmp_path, monkeypatch, has_results):
    if has_results:
        publish(tmp_path, 1)

    def create(_):
        raise OSError(errno.EROFS, "Failed to open local file")

    monkeypatch.setattr(Location, "create", create)
    with pytest.raises(InputError, match=r"Cannot write to the output .*: Read-only file system"):
        publish(tmp_path, 2)


class FlatNamespace(pafs.SubTreeFileSystem):
    """Like an Azure account without a hierarchical namespace, it cannot rename."""

    def move(self, source, target):
        raise NotImplementedError


@pytest.mark.parametrize(
    ("output", "filesystem_type"),
    [
        ("abfss://results@account.dfs.core.windows.net/user/me/out", pafs.SubTreeFileSystem),
        ("abfss://results@account.dfs.core.windows.net/user/me/out", FlatNamespace),
        ("hdfs://namenode:8020/user/me/out", pafs.SubTreeFileSystem),
    ],
)
def test_publishing_on_a_file_system_that_needs_parent_directories(tmp_path, monkeypatch, output, filesystem_type):
    """A subtree of the local disk has the rule of HDFS and Azure: a move into a missing directory fails."""
    filesystem = filesystem_type(str(tmp_path), pafs.LocalFileSystem())
    monkeypatch.setattr(files, "_connect_filesystem", lambda scheme, authority: (filesystem, "root"))
    for value in 2, 1:
        publish(output, value)
        assert read_value(output) == value
        assert_pandas_reads(tmp_path / "root/user/me/out", value)


@pytest.mark.parametrize("uri", ["hdfs:///user/me", "hdfs:/user/me", "HDFS:///user/me/"])
def test_an_hdfs_uri_without_a_host_names_the_default_file_system(monkeypatch, uri):
    monkeypatch.setattr(pafs, "HadoopFileSystem", lambda host, port: (host, port))
    monkeypatch.setattr(files, "_connect_filesystem", files._connect_filesystem.__wrapped__)
    assert Location(uri).resolve() == (("default", 0), "/user/me")


def test_an_azure_uri_resolves_to_its_container():
    filesystem, path = Location("abfss://results@account.dfs.core.windows.net/study/out").resolve()
    assert (filesystem.type_name, path) == ("abfs", "results/study/out")


def test_the_summary_escapes_control_characters(tmp_path):
    with open_run(None, Study.from_dict({}, output=tmp_path)) as run:
        results = run.publish("base", [run.stage("base", 1, lambda _: None)], ["A\x1b[2J\x07\x9b\rB"], ())
    assert str(results).splitlines()[0] == r"A\x1b[2J\x07\x9b\rB"
