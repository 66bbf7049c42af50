import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pyarrow.fs as pafs
import pytest

import citescope
from tests.integration import installs
from tests.integration.support import FEW_CONTROLS, KEYWORDS, SMALL_LFR, find_free_ports, start_process


@pytest.fixture(scope="session")
def shell():
    """This Python's environment, activated, without any Spark or AWS settings."""
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYSPARK_", "SPARK_", "AWS_"))
    }
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return inherited | {"PATH": path, "SPARK_LOCAL_IP": "127.0.0.1", "AWS_EC2_METADATA_DISABLED": "true"}


@pytest.fixture(scope="session")
def study_file(tmp_path_factory):
    return Path(citescope.write_snapshot(tmp_path_factory.mktemp("snapshot"), 3000, "mag", 1, 0.4, keywords=KEYWORDS))


@pytest.fixture(scope="session")
def baseline(spark, study_file, tmp_path_factory):
    """The study on a local Spark and a local disk, undisturbed."""
    study = citescope.Study.load(study_file, FEW_CONTROLS, tmp_path_factory.mktemp("baseline"))
    return citescope.run_stability(spark, study)


@pytest.fixture(scope="session")
def lfr_baseline(spark, tmp_path_factory):
    return citescope.run_lfr(spark, citescope.Study.from_dict({}, SMALL_LFR, tmp_path_factory.mktemp("lfr")))


@pytest.fixture
def finished(baseline, tmp_path):
    """A copy of the baseline's output, stages included."""
    return shutil.copytree(baseline.output.uri, tmp_path / "out")


class Store(NamedTuple):
    endpoint: str
    files: pafs.S3FileSystem
    access_key: str = "test-access-4f9c1d"
    secret_key: str = "test-secret-b07e52aa"

    @property
    def variables(self):
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    @property
    def hadoop_settings(self):
        return {
            "fs.s3a.endpoint": self.endpoint,
            "fs.s3a.endpoint.region": "us-east-1",
            "fs.s3a.access.key": self.access_key,
            "fs.s3a.secret.key": self.secret_key,
        }

    def upload(self, directory, to):
        for file in filter(Path.is_file, Path(directory).rglob("*")):
            with self.files.open_output_stream(f"{to}/{file.relative_to(directory)}", compression=None) as stream:
                stream.write(file.read_bytes())

    def read_files(self, directory):
        infos = self.files.get_file_info(pafs.FileSelector(directory, recursive=True))
        return {info.path: self.files.open_input_file(info.path).read() for info in infos if info.is_file}


@pytest.fixture(scope="session")
def store(tmp_path_factory, shell, study_file):
    """SeaweedFS on loopback. Anyone may read the snapshot in the bucket `public`; `private` needs the keys."""
    directory, keys = tmp_path_factory.mktemp("s3"), Store._field_defaults
    credentials = [{"accessKey": keys["access_key"], "secretKey": keys["secret_key"]}]
    identities = [
        {"name": "tester", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]},
        {"name": "anonymous", "actions": ["Read:public", "List:public"]},
    ]
    (directory / "s3.json").write_text(json.dumps({"identities": identities}))
    names = [f"{server}.port{kind}" for server in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, find_free_ports(len(names)), strict=True))
    command = [
        *(installs.install_seaweedfs(), "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={directory}"),
        *("-master.volumeSizeLimitMB=64", "-volume.max=40", "-master.telemetry=false"),
        *("-s3", f"-s3.config={directory}/s3.json", "-s3.port.iceberg=0"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    with start_process(command, directory / "log", shell) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        server.wait_for_port(ports["s3.port"])
        endpoint = f"http://127.0.0.1:{ports['s3.port']}"
        files = pafs.S3FileSystem(endpoint_override=endpoint, region="us-east-1", allow_bucket_creation=True, **keys)
        store = Store(endpoint, files)

        def try_upload():
            with suppress(OSError):
                files.create_dir("private")
                files.create_dir("public")
                store.upload(study_file.parent, "public/mag")
                return True

        server.wait_until(try_upload)
        yield store
