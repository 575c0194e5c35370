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
    rancher_bundle,
    support_bundle,
)
from tests.support.snapshot_builder import World

BUNDLE = support_bundle(cluster())
AS_JSON = ("-o", "json", "-f")


@pytest.mark.parametrize("layout", [support_bundle, must_gather, insights, rancher_bundle])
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
    assert json.loads(report)["input"]["filesPassedOver"] == 4 + (layout is rancher_bundle)

    packings = as_tar(files), as_tar(files, "xz"), as_zip(files), as_zip(files, "\\")
    for packed in packings:
        assert run(packed, *command, *AS_JSON, "dump")[:2] == (code, report)
    assert run(as_tar(files), *command, *AS_JSON, "-")[:2] == (code, report)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["bundle", "dump"]


@pytest.mark.parametrize("layout", [support_bundle, must_gather, insights, rancher_bundle])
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


def ranchers_cluster():
    world, worker = World(), {"node-role.kubernetes.io/worker": ""}
    for name in ("n1", "n2"):
        world.node(name, labels=worker)
    world.deploy("dns", [2, 0], priority=2_000_000_000, nodeSelector=worker)
    world.deploy("null", [0, 2], priority=2_000_001_000)
    return world.dump()


@pytest.mark.parametrize("as_one_file", [False, True])
def test_ranchers_spelling_gives_the_same_findings_and_fixes(run, as_one_file):
    objects = [each for each in ranchers_cluster() if "null" not in json.dumps(each["metadata"])]
    files = rancher_bundle(objects)
    joined = "---\n".join(text for path, text in files.items() if path.startswith("yamls/"))
    spelt, clean = (
        json.loads(run(dump, "audit", *AS_JSON, "dump")[1])
        for dump in (joined if as_one_file else as_zip(files), json.dumps(objects))
    )
    assert (spelt["findings"], spelt["unreadable"]) == (clean["findings"], [])
    assert clean["findings"][0]["id"] == "all-on-one-node"


def test_the_word_null_stays_text_in_any_other_dump(run):
    report = json.loads(run(json.dumps(ranchers_cluster()), "audit", *AS_JSON, "dump")[1])
    assert '"app": "null"' in report["findings"][1]["fix"]["command"]


def test_a_rancher_bundle_says_what_it_lacks(run):
    files = rancher_bundle(cluster())
    files["bundleGenerationError.log"] += (
        "Failed to get /apis/metrics.k8s.io/v1beta1/namespaces/shop/pods: unavailable\n"
        "Failed to get /apis/policy/v1/namespaces/shop/poddisruptionbudgets: forbidden\n"
    )
    code, out, _ = run(as_zip(files), "plan", "--fail-each=node", *AS_JSON, "dump")
    (lacking,), (caveat,) = json.loads(out)["unreadable"], json.loads(out)["input"]["caveats"]
    assert lacking.endswith("the poddisruptionbudgets of shop were not collected")
    assert (code, "only the pods of the namespaces" in caveat) == (2, True)
