import json
import shutil

import pytest

from depthgate.lab.papers.protocols import read_protocol
from depthgate.lab.papers.published import COLUMNS, RANK_1, VERIFICATION, VERIFIED
from tests.papers.databases import LAYOUTS, write_database
from tests.papers.networks import constant_network, pooling_network

PEOPLE = 4


@pytest.fixture(scope="module")
def umbdb(tmp_path_factory, scan_of):
    return write_database(tmp_path_factory.mktemp("umbdb"), "umbdb", scan_of, PEOPLE)


@pytest.fixture
def reproduce(depthgate, tmp_path):
    return lambda *words: depthgate("reproduce", *words, "-o", tmp_path / "out")


def figures(result):
    assert result.exit_code == 0, result.stderr
    return {(row["variant"], row["column"]): row for row in map(json.loads, result.stdout.splitlines())}


@pytest.mark.parametrize("database", LAYOUTS)
def test_each_database_gives_every_cell_of_the_papers_tables(reproduce, tmp_path, scan_of, database):
    result = reproduce(database, write_database(tmp_path / "db", database, scan_of, PEOPLE), "--json")
    rows = figures(result)
    for variant, published in RANK_1[database].items():
        assert tuple(rows[variant, column]["published"] for column in COLUMNS[database]) == published
    for variant, published in VERIFICATION.get(database, {}).items():
        assert rows[variant, VERIFIED]["published"] == published
    for variant in ("2019 averaged half", "2018 unified", "scanner"):
        assert rows[variant, "frontal"]["percent"] == 100
    assert all(rows["scanner", column]["percent"] >= 75 for column in COLUMNS[database])
    assert "cannot be read" not in result.stderr
    assert len(list((tmp_path / "out").glob("*.png"))) == len(COLUMNS[database]) + 1


def empty_files(folder, *names):
    for name in names:
        (folder / name).touch()
    return folder


def names(entries):
    return [entry.path.name for entry in entries]


def test_frgc_enrols_the_first_scan_by_number_and_trains_on_the_first_two(tmp_path):
    scans = [
        "04201d436.abs",
        "04201d99.abs",
        "04201d500.abs",
        "04201d99.abs.gz",
        "04202d1.abs",
        "04202d2.abs",
    ]
    protocol = read_protocol("frgc", empty_files(tmp_path, *scans, "04203d7.abs"))
    assert names(protocol.gallery) == ["04201d99.abs", "04202d1.abs", "04203d7.abs"]
    assert names(protocol.probes["frontal"]) == ["04201d436.abs", "04201d500.abs", "04202d2.abs"]
    assert names(protocol.verification.training) == ["04201d99.abs", "04202d1.abs"]
    assert names(protocol.verification.gallery) == ["04201d436.abs", "04202d2.abs"]
    assert names(protocol.verification.probes) == ["04201d500.abs"]


def test_a_full_bosphorus_has_the_papers_numbers_of_probes(tmp_path):
    poses = (
        "YR_R10 YR_R20 YR_R30 YR_R45 YR_L45 YR_R90 YR_L90 PR_U PR_SU PR_SD PR_D CR_RD CR_RU N_N O_EYE LFAU_9"
    )
    empty_files(tmp_path, *(f"bs{person:03}_{pose}_0.bnt" for person in range(105) for pose in poses.split()))
    counts = {column: len(probes) for column, probes in read_protocol("bosphorus", tmp_path).probes.items()}
    assert counts == {"yaw under 90": 525, "yaw 90": 210, "all poses": 1365}


def test_the_table_shows_ours_beside_the_published_figure(reproduce, umbdb):
    lines = reproduce("UMBDB", umbdb, "--method", "2018").stdout.splitlines()
    assert ["2018", "unified", "100.0", "(99.3)"] in [line.split() for line in lines]


def test_a_second_run_redoes_only_what_is_lost_or_changed(reproduce, umbdb, tmp_path):
    folder = shutil.copytree(umbdb, tmp_path / "db")
    first = reproduce("umbdb", folder, "--method", "2019").stdout
    cache = tmp_path / "out" / "cache"
    cut, *kept = sorted(cache.iterdir())
    cut.write_bytes(cut.read_bytes()[:500])
    written = [file.stat().st_mtime_ns for file in kept]
    assert reproduce("umbdb", folder, "--method", "2019").stdout == first
    assert [file.stat().st_mtime_ns for file in kept] == written and cut.stat().st_size > 500
    assert cache.stat().st_mode & 0o077 == 0

    shutil.copyfile(folder / "0002/000022_0002_F_NE_F.abs", folder / "0001/000012_0001_F_NE_F.abs")
    rows = figures(reproduce("umbdb", folder, "--method", "2019", "--json"))
    assert rows["2019 averaged half", "frontal"]["percent"] == 75


@pytest.mark.parametrize("scan", ["0001/000011_0001_F_NE_F.abs", "0001/000012_0001_F_NE_F.abs"])
def test_a_damaged_scan_is_named_and_counts_as_a_failure(reproduce, umbdb, tmp_path, scan):
    folder = shutil.copytree(umbdb, tmp_path / "db")
    (folder / scan).write_text("480 rows\n")
    result = reproduce("umbdb", folder, "--json")
    assert scan in result.stderr
    assert max(row["percent"] for row in figures(result).values()) == 75


def test_a_list_saved_by_a_spreadsheet_chooses_the_scans(reproduce, umbdb, tmp_path):
    rows = [f'"C:\\umb\\{path.name.upper()}";neutral' for path in sorted(umbdb.glob("000[12]/*"))]
    (tmp_path / "list.csv").write_text("\r\n".join(["Neutral scans", "", *rows]), encoding="utf-8-sig")
    result = reproduce("umbdb", umbdb, "--only", tmp_path / "list.csv", "--method", "scanner", "--json")
    assert figures(result)["scanner", "frontal"]["probes"] == 2


@pytest.mark.parametrize(
    "shape", [[1, 3, 224, 224], [4, 1, 48, 48], ["n", 96, 64, 1], ["n", 4, 56, 32]], ids=str
)
def test_another_network_stands_in(reproduce, umbdb, tmp_path, shape):
    network = pooling_network(tmp_path / "net.onnx", shape, pool=4)
    rows = figures(reproduce("umbdb", umbdb, "--method", "2019", "--network", network, "--json"))
    assert rows["2019 averaged half", "frontal"]["percent"] >= 75


def test_a_network_that_sees_nothing_recognises_nobody_even_after_a_cached_run(reproduce, umbdb, tmp_path):
    reproduce("umbdb", umbdb, "--method", "2019")
    blind = constant_network(tmp_path / "net.onnx", 1)
    rows = figures(reproduce("umbdb", umbdb, "--method", "2019", "--network", blind, "--json"))
    assert max(row["percent"] for row in rows.values()) == 0


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_text("not a network"), "does not load"),
        (lambda path: pooling_network(path, [1, 5, 64]), "must take one picture"),
        (lambda path: constant_network(path, float("nan")), "finite numbers"),
    ],
)
def test_an_unusable_network_is_refused_before_the_work(reproduce, umbdb, tmp_path, make, cause):
    make(tmp_path / "net.onnx")
    result = reproduce("umbdb", umbdb, "--network", tmp_path / "net.onnx")
    assert result.exit_code == 2 and cause in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (["notes.txt"], "named like 04201d436.abs"),
        (["04201d1.abs", "04201d2.abs"], "two people"),
        (["04201d1.abs", "04201d2.abs", "04202d1.abs"], "no scan can be read"),
    ],
)
def test_the_wrong_folder_gets_one_line(reproduce, tmp_path, files, cause):
    result = reproduce("frgc", empty_files(tmp_path, *files))
    assert result.exit_code == 2 and cause in result.stderr.splitlines()[-1]
