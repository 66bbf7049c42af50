import json
import os
import subprocess
import sys

import pandas as pd
import pytest

import citescope
from citescope.cli import main
from citescope.commands import COMMANDS, load_runner


def run_cli(*arguments, env=None):
    return subprocess.run(
        [sys.executable, "-m", "citescope", *map(str, arguments)], capture_output=True, text=True, env=env
    )


def test_help_loads_no_library():
    script = "import sys\nfrom citescope.cli import main\ntry: main(['--help'])\nfinally: print(*sys.modules)"
    words = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert words >= set(COMMANDS)
    assert not words & {"numpy", "pyarrow", "pydantic", "pyspark", "rich"}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_is_a_function(name):
    assert getattr(citescope, f"run_{name}").__wrapped__ is load_runner(name)


def test_init_writes_a_valid_study_and_never_overwrites(tmp_path, capsys):
    main(["init", str(tmp_path / "s.toml")])
    assert citescope.Study.load(tmp_path / "s.toml").source.format == "openalex"
    (tmp_path / "s.toml").write_text("mine")
    with pytest.raises(SystemExit, match="2"):
        main(["init", str(tmp_path / "s.toml")])
    assert (tmp_path / "s.toml").read_text() == "mine"


@pytest.fixture
def study(tmp_path):
    (tmp_path / "p.csv").write_text("id,title,references\n1,lasso,2\n2,lasso,\n")
    (tmp_path / "s.toml").write_text('keywords = ["lasso"]\noutput = "out"\n[source]\nformat = "table"\npath = "p.csv"')
    return tmp_path / "s.toml"


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("source.path=nowhere.csv", "nowhere.csv"),
        ("source.columns.title=Heading", "Heading"),
        ("keywords=[]", "no keywords"),
        ('keywords=["ridge"]', "keyword"),
        ("communities.seeds=1", "communities.seed"),
        ("output=.", "did not write"),
    ],
)
def test_an_input_error_exits_with_2_and_names_its_cause(spark, study, capsys, setting, message):
    with pytest.raises(SystemExit, match="2"):
        main(["stability", str(study), "--set", setting])
    assert message in capsys.readouterr().err.partition("citescope: ")[2]


def test_without_java_the_message_says_what_to_install(study, submit_environment):
    process = run_cli(
        "stability",
        study,
        env={"PATH": os.path.dirname(sys.executable), "HOME": os.environ["HOME"], "JAVA_HOME": "/no"},
    )
    assert process.returncode == 2
    assert "Java 17" in process.stderr and "Traceback" not in process.stderr


@pytest.mark.slow
def test_one_corpus_gives_the_same_tables_in_every_layout_and_on_one_core(spark, tmp_path, submit_environment):
    quick = [
        "communities.searches=16",
        "stability.seeds=3",
        "stability.reruns=2",
        "stability.random_repeats=2",
        "stability.extra_seeds=1",
    ]
    outputs = []
    for layout in ("mag", "openalex", "openalex-parquet", "csv"):
        study = citescope.write_snapshot(str(tmp_path / layout), 3000, layout, 5, 0.4, keywords=8)
        outputs.append(citescope.run_stability(spark, citescope.Study.load(study, quick, tmp_path / f"{layout}-out")))
    command = [
        "stability",
        study,
        "--output",
        tmp_path / "one",
        "--cores",
        1,
        *(f"--set={setting}" for setting in quick),
    ]
    first = run_cli(*command, env=submit_environment)
    assert (first.returncode, "warn" in first.stderr.lower()) == (0, False), first.stderr
    outputs.append(citescope.open_results(tmp_path / "one"))

    def normalize_ids(results, table):
        """Ids are spelled as each layout spells them, so they are replaced by nodes."""
        frame, node = getattr(results, table), results.papers.set_index("paper_id").node
        for column in {"paper_id", "citing", "cited"} & set(frame):
            frame[column] = frame[column].map(node)
        return frame.drop(columns="most_cited", errors="ignore")

    for table in ("papers", "citations", "variants", "memberships", "verdicts", "communities", "fates", "reliability"):
        mag, json_lines, parquet, csv, one_core = (normalize_ids(results, table) for results in outputs)
        # Plain-text abstracts also support labels, and a snapshot's inverted abstracts do not.
        unlabelled = [frame.drop(columns=["label", "lost_labels"], errors="ignore") for frame in (mag, csv)]
        for expected, actual in (mag, json_lines), (mag, parquet), (csv, one_core), unlabelled:
            pd.testing.assert_frame_equal(expected, actual, check_exact=True)

    again = run_cli(*command, env=submit_environment | {"JAVA_HOME": "/no"})
    assert again.stdout == first.stdout
    assert json.loads((tmp_path / "one" / "manifest.json").read_text())["spark_jobs"] == 0


@pytest.mark.slow
def test_without_the_jars_components_are_found_in_memory_and_the_log_says_so(study, tmp_path, submit_environment):
    (tmp_path / "ivy.xml").write_text(
        '<ivysettings><settings defaultResolver="none"/><resolvers><filesystem name="none">'
        f'<artifact pattern="{tmp_path}/[artifact].[ext]"/></filesystem></resolvers></ivysettings>'
    )
    offline = {"CITESCOPE_CACHE": str(tmp_path / "cache"), "CITESCOPE_IVY_SETTINGS": str(tmp_path / "ivy.xml")}
    process = run_cli("network", study, env=submit_environment | offline)
    results = citescope.open_results(tmp_path / "out")
    assert "found in memory" in process.stderr
    assert (results.manifest["components"], results.papers.in_network.tolist()) == ("in_memory", [True, True])


def test_a_terminal_without_utf_8_does_not_fail_the_command(tmp_path):
    process = run_cli("init", tmp_path / "étude.toml", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (process.returncode, "?tude.toml" in process.stdout) == (0, True)
