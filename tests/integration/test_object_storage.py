import pytest

import citescope
from citescope import InputError, Study
from citescope.analyses.run import open_run
from citescope.storage import lease, object_storage
from citescope.storage.files import Location
from tests.integration.support import FEW_CONTROLS, assert_same_tables, fail_on_spark_start, find_free_ports

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def aws_variables(store, monkeypatch):
    for name in "AWS_ENDPOINT_URL_S3", "AWS_SESSION_TOKEN":
        monkeypatch.delenv(name, raising=False)
    for name, value in store.variables.items():
        monkeypatch.setenv(name, value)
    yield
    object_storage.s3_options.clear()


def test_refresh_from_a_public_bucket_into_a_private_one(spark, store, study_file, baseline, monkeypatch):
    """The executors started before the variables were set, so the keys reach them with their tasks."""
    store.upload(study_file.parent, "public/releases/2024-12-31")
    monkeypatch.setenv("CITESCOPE_PUBLIC_BUCKETS", "public")
    settings = [*FEW_CONTROLS, "source.path=s3://public/releases", "refresh.settle_seconds=0"]
    study = Study.load(study_file, settings, "s3a://private/history")
    assert citescope.run_refresh(spark, study).processed == ["2024-12-31"]
    assert object_storage.s3_options["public"]["anonymous"]
    assert_same_tables("s3a://private/history/snapshots/2024-12-31", baseline)
    written = store.read_files("private/history")
    assert [path for path, data in written.items() for key in store[2:] if key.encode() in data] == []
    assert [path for path in written if "/outbox/" in path or "/scratch/" in path or "/leases/" in path] == []
    assert str(citescope.run_refresh(fail_on_spark_start, study)).startswith("Nothing to do")

    lost = [path for path in written if "/memberships/part-00001" in path]
    assert len(lost) == 3
    for path in lost:
        Location(f"s3a://{path}").write_bytes(written[path][:-20])
    citescope.run_refresh(spark, study)
    assert_same_tables("s3a://private/history/snapshots/2024-12-31", baseline)
    assert citescope.open_results("s3a://private/history").memberships.equals(baseline.memberships)


def test_a_session_s_settings_for_one_bucket_outrank_the_environment(spark, store, study_file, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    settings = {name.replace("s3a.", "s3a.bucket.private."): value for name, value in store.hadoop_settings.items()}
    settings["fs.s3a.bucket.public.aws.credentials.provider"] = (
        "org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider"
    )
    try:
        for name, value in settings.items():
            spark.conf.set(name, value)
        with open_run(spark, Study.load(study_file, ["source.path=s3a://public/mag"], "s3a://private/session")) as run:
            contents = run.cluster.map(Location.read_bytes, [Location("s3a://public/mag/study.toml")], label="")
    finally:
        for name in settings:
            spark.conf.unset(name)
    assert contents == [study_file.read_bytes()]


ERROR_CASES = {
    "wrong secret": ({"AWS_SECRET_ACCESS_KEY": "mistyped-secret"}, "private/x", "Access was refused"),
    "unknown key": ({"AWS_ACCESS_KEY_ID": "mistyped-key"}, "private/x", "Access was refused"),
    "read only": ({"CITESCOPE_PUBLIC_BUCKETS": "public"}, "public/x", "Access was refused"),
    "one key": ({"AWS_SECRET_ACCESS_KEY": ""}, "private/x", "both an access key and a secret key"),
    "foreign files": ({}, "public/mag", "did not write"),
}


@pytest.mark.parametrize("case", ERROR_CASES)
def test_a_configuration_error_gives_one_message_without_a_key(store, study_file, monkeypatch, case):
    variables, output, message = ERROR_CASES[case]
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=message) as caught:
        citescope.run_network(fail_on_spark_start, Study.load(study_file, output=f"s3a://{output}"))
    assert not any(key in str(caught.value) for key in ("mistyped", *store[2:]))


def test_a_missing_source_and_a_store_that_is_down(study_file, tmp_path, monkeypatch):
    study = Study.load(study_file, ["source.path=s3a://absent/mag"], tmp_path)
    with pytest.raises(InputError, match="s3a://absent/mag"):
        citescope.run_network(fail_on_spark_start, study)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{find_free_ports(1)[0]}")
    with pytest.raises(InputError, match="does not answer"):
        citescope.run_network(fail_on_spark_start, study)


def test_a_live_run_on_another_machine_blocks_and_a_dead_one_does_not(monkeypatch):
    monkeypatch.setattr(lease, "HEARTBEAT_SECONDS", 0.1)
    study = Study.from_dict({}, output="s3a://private/shared")
    with open_run(fail_on_spark_start, study):
        monkeypatch.setattr(lease, "_get_machine_id", lambda: "second")
        with pytest.raises(InputError, match="Another run"), open_run(fail_on_spark_start, study):
            pass
    stale_lease = Location("s3a://private/shared/_citescope/leases/first-1-1-0.lease")
    stale_lease.write_bytes(b"1")
    monkeypatch.setattr(lease, "TIMEOUT_SECONDS", 1.5)
    with open_run(fail_on_spark_start, study):
        assert not stale_lease.exists()
