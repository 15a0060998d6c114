import re
import shutil
from base64 import b64decode
from xml.etree import ElementTree

import pytest

from depthgate.capture.recordings import open_recording


def counts(rate):
    return rate["count"], rate["of"]


def test_three_different_people_are_each_let_in_and_kept_apart(json_rows, demo, tmp_path):
    (summary,) = json_rows("evaluate", demo / "people")

    assert (summary["people"], summary["visits"], summary["mistakes"]) == (3, 6, [])
    for case in ("alone", "everyone"):
        assert counts(summary[case]["genuine_granted"]) == (6, 6)
        assert counts(summary[case]["impostors_granted"]) == (0, 12)
    assert counts(summary["identify"]["genuine_named"]) == (6, 6)
    assert counts(summary["identify"]["strangers_named"]) == (0, 6)
    assert summary["single_frames"]["rank1"]["rate"] == 1
    assert summary["nose_tip"] is None
    assert not (tmp_path / "state").exists()


def test_a_visit_filed_under_the_wrong_person_shows_in_every_figure_with_the_doors_own_score(
    json_rows, dataset, enrolled
):
    misfiled = shutil.copytree(dataset / "ada/visit-1", dataset / "ben/visit-3")
    (summary,) = json_rows("evaluate", dataset)

    for case in ("alone", "everyone"):
        assert counts(summary[case]["genuine_granted"]) == (6, 7)
        assert counts(summary[case]["impostors_granted"]) == (1, 14)
    assert summary["identify"]["genuine_misnamed"]["count"] == 1
    assert summary["identify"]["strangers_named"]["count"] == 1
    assert summary["single_frames"]["rank1"]["rate"] < 1
    assert summary["single_frames"]["equal_error_rate"]["rate"] > 0
    worst = summary["mistakes"][0]
    assert (worst["recording"], worst["granted_as"]) == ("ben/visit-3", "ada")
    assert worst["score"] == pytest.approx(json_rows("verify", "ada", misfiled)[0]["score"])


def test_unusable_frames_and_refused_enrolments_count_as_failures(json_rows, demo, dataset):
    shutil.copytree(demo / "scenes/empty", dataset / "ada/nobody-came")
    shutil.rmtree(dataset / "cleo/enroll")
    shutil.copytree(demo / "scenes/far", dataset / "cleo/Enroll")
    (summary,) = json_rows("evaluate", dataset)
    frames = summary["single_frames"]

    assert list(summary["not_enrolled"]) == ["cleo"]
    assert counts(summary["alone"]["genuine_granted"]) == (4, 7)
    assert counts(summary["alone"]["impostors_granted"]) == (0, 3 + 2 + 2 * 2)
    assert "no_face" in frames["unusable_because"]
    assert frames["rank1"]["rate"] == 1 and frames["rank1_all_frames"]["rate"] < 0.7
    assert frames["equal_error_rate_all_frames"]["rate"] > 0.3 > frames["equal_error_rate"]["rate"]


def test_labels_grade_the_nose_tip_and_change_nothing_else(json_rows, dataset, reader):
    frame = next(open_recording(dataset / "ada/enroll"))
    sighting = reader.read(frame)
    (u, v), px_per_mm = sighting.nose_px, frame.camera.fx / sighting.nose_mm[2]
    (unlabelled,) = json_rows("evaluate", dataset)

    for off_mm, within in ((14, 1), (16, 0)):
        (dataset / "nose-tips.csv").write_text(
            f"frame,u,v\nada/enroll/000000.png,{u + off_mm * px_per_mm},{v}"
        )
        (summary,) = json_rows("evaluate", dataset)
        assert counts(summary["nose_tip"]["within_15_mm"]) == (within, 1)
        assert summary["nose_tip"]["median_error_mm"] == pytest.approx(off_mm)
        assert summary | {"nose_tip": None} == unlabelled


def test_one_person_gives_genuine_figures_and_a_report_without_impostors(depthgate, dataset, tmp_path):
    shutil.rmtree(dataset / "ben")
    shutil.rmtree(dataset / "cleo")
    result = depthgate("evaluate", dataset, "--report", tmp_path / "report.html")

    assert re.search(r"genuine granted +100% +2 of 2", result.stdout)
    assert re.search(r"impostors granted +- +no trials", result.stdout)
    assert "CMC curve" in (tmp_path / "report.html").read_text()


def test_report_is_one_page_with_every_chart_and_names_as_text(depthgate, dataset, tmp_path):
    (dataset / "ben").rename(dataset / "<script>ben")
    assert depthgate("evaluate", dataset, "--report", tmp_path / "report.html").exit_code == 0
    page = (tmp_path / "report.html").read_text()
    pictures = dict(re.findall(r'<img alt="(\w+).*?" src="data:image/svg\+xml;base64,(.*?)"', page))

    assert list(pictures) == ["ROC", "DET", "CMC", "Histogram"]
    assert all(ElementTree.fromstring(b64decode(svg)).tag.endswith("svg") for svg in pictures.values())
    assert all(
        part in page for part in ("Yaw,", "Pitch,", "Distance,", "Errors by person", "&lt;script&gt;ben")
    )
    assert not re.search(r'<script|<link|href=|src="(?!data:)', page)


def test_a_papers_method_is_ranked_and_reported(json_rows, dataset, tmp_path):
    for frame in dataset.glob("*/*/*[1-9].png"):
        frame.unlink()
    (summary,) = json_rows("evaluate", dataset, "--method", "scanner", "--report", tmp_path / "report.html")

    assert (summary["method"], counts(summary["with_a_face"])) == ("scanner", (6, 6))
    assert summary["rank1"]["rate"] > 0.5
    assert "ROC curve" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (shutil.rmtree, "is not a folder"),
        (lambda people: [shutil.rmtree(person) for person in people.iterdir()], "no folder for any person"),
        (lambda people: shutil.rmtree(people / "ben/enroll"), "ben has 0 recordings named 'enroll'"),
        (lambda people: [shutil.rmtree(visit) for visit in people.glob("*/visit-*")], "holds no visits"),
        (lambda people: (people / "cleo/visit-2/000001.png").write_bytes(b""), "000001.png is empty"),
        (lambda people: (people / "nose-tips.csv").write_text("frame,u,v\nx.png,1,2"), "names no frame"),
    ],
)
def test_a_broken_data_set_gets_one_line(depthgate, dataset, spoil, complaint):
    spoil(dataset)
    result = depthgate("evaluate", dataset)

    assert (result.exit_code, result.stdout) == (2, "")
    assert complaint in result.stderr.splitlines()[-1]
