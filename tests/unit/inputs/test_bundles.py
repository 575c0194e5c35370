"""A bundle says the same however it is packed, and says what it lacks."""

import json

import pytest

from respread.inputs import sources
from tests.support.cluster_dumps import (
    as_tar,
    as_zip,
    cluster,
    insights,
    must_gather,
    support_bundle,
)

BUNDLE = support_bundle(cluster())
AS_JSON = ("-o", "json", "-f")


@pytest.mark.parametrize("layout", [support_bundle, must_gather, insights])
@pytest.mark.parametrize(
    ("command", "key"),
    [
        (["audit"], "findings"),
        (["plan", "--fail-each=node"], "failures"),
        (["explain", "pod/web-6"], "placement"),
    ],
)
def test_a_folder_and_its_archives_give_the_same_report(run, tmp_path, layout, command, key):
    files = layout(cluster())
    for path, text in files.items():
        (tmp_path / "bundle" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "bundle" / path).write_text(text)
    code, report, err = run("", *command, *AS_JSON, "bundle")
    assert json.loads(report)[key], err
    assert json.loads(report)["input"]["filesPassedOver"] == 4

    packings = as_tar(files), as_tar(files, "xz"), as_zip(files), as_zip(files, "\\")
    for packed in packings:
        assert run(packed, *command, *AS_JSON, "dump")[:2] == (code, report)
    assert run(as_tar(files), *command, *AS_JSON, "-")[:2] == (code, report)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["bundle", "dump"]


@pytest.mark.parametrize("layout", [support_bundle, must_gather, insights])
def test_each_pod_counts_once(run, layout):
    report = json.loads(run(as_zip(layout(cluster())), "audit", *AS_JSON, "dump")[1])
    assert report["findings"][0]["evidence"] == "2 of 2 replicas are on node n1"
    assert (report["input"]["objects"]["Pod"], report["unreadable"]) == (4, [])


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"cluster-resources/pods/more.json": '[{"metadata": {"na'}, "more.json:1: broken JSON"),
        ({"cluster-resources/pods/more.json": ""}, "more.json: it is empty"),
        ({"cluster-resources/pods-errors.json": '["forbidden"]'}, "some pods were not collected"),
    ],
)
def test_a_bad_file_spoils_only_itself_and_the_exit_code(run, change, complaint):
    healthy = [each for each in cluster() if not each["metadata"]["name"].startswith("web")]
    assert run(as_tar(support_bundle(healthy)))[0] == 0
    code, out, _ = run(as_tar(support_bundle(healthy) | change))
    assert (code, complaint in " ".join(out.split()), "2 pods on 2 nodes" in out) == (2, True, True)


@pytest.mark.parametrize("packed", [as_tar(BUNDLE), as_tar(BUNDLE, "xz"), as_zip(BUNDLE)], ids=len)
@pytest.mark.parametrize("kept", [0.5, 0.99])
def test_an_archive_that_is_cut_short_is_refused(run, packed, kept):
    code, out, err = run(packed[: int(len(packed) * kept)])
    assert (code, out, "damaged" in err) == (2, "", True)


def test_a_tar_that_ends_between_two_entries_is_refused(run):
    packed = as_tar(BUNDLE, "")
    assert "cut short" in run(packed[: packed.index(b"./bundle/logs")])[2]


@pytest.mark.parametrize("pack", [as_tar, as_zip])
@pytest.mark.parametrize(
    ("limit", "value", "complaint"),
    [
        ("MOST_ENTRIES", 5, "it has over 5 entries"),
        ("LARGEST_ARCHIVE", 1 << 20, "it unpacks to over"),
        ("LARGEST_FILE", 1 << 20, "GiB is refused"),
        ("ANY_EXPANSION_UP_TO", 0, "over 500 times its size"),
    ],
)
def test_an_archive_past_a_limit_is_refused(run, monkeypatch, pack, limit, value, complaint):
    packed = pack(BUNDLE | {"padding.json": " " * (8 << 20)})
    assert run(packed)[0] == 1
    monkeypatch.setattr(sources, limit, value)
    code, _, err = run(packed)
    assert (code, complaint in err) == (2, True)
