"""The docs have to name what the code has, once, and their links and policies have to work."""

import re
from pathlib import Path

import pytest
import yaml

from respread.api import POLICY
from respread.api.v1alpha1.nodefailover import PowerOnPhase, ProofKind
from respread.audit.finding import Risk

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    ("page", "words"),
    [
        ("failover", ProofKind),
        ("fencing", PowerOnPhase),
        ("findings", Risk),
    ],
)
def test_each_word_has_one_row(page, words):
    text = (ROOT / f"docs/reference/{page}.md").read_text()
    assert [word for word in words if text.count(f"\n| `{word}` |") != 1] == []


def test_each_metric_has_one_row():
    source = (ROOT / "operator/respread/runtime/metrics.py").read_text()
    documented = re.findall(
        r"^\| `(respread_\w+?)(?:_total)?`",
        (ROOT / "docs/reference/metrics.md").read_text(),
        re.MULTILINE,
    )
    assert sorted(documented) == sorted(re.findall(r'"(respread_\w+)"', source))


def test_each_alert_links_to_its_own_runbook_and_only_four_are_critical():
    (group,) = yaml.safe_load((ROOT / "manifests/monitoring/rules.yaml").read_text())["spec"][
        "groups"
    ]
    links = {rule["alert"].lower(): rule["annotations"]["runbook_url"] for rule in group["rules"]}
    assert links == {
        name: f"docs/how-to/alerts.md#{name}"
        for name in anchors(ROOT / "docs/how-to/alerts.md")[1:]
    }
    critical = {
        rule["alert"] for rule in group["rules"] if rule["labels"]["severity"] == "critical"
    }
    assert critical == {
        "RespreadWorkloadsStranded",
        "RespreadFalseProof",
        "RespreadReleaseStuck",
        "RespreadFailoverOverdue",
    }
    seen_firing = " ".join(
        re.findall(r"until_firing\(.*", (ROOT / "tests/e2e/manifests/test_alerts.py").read_text())
    )
    assert [rule["alert"] for rule in group["rules"] if rule["alert"] not in seen_firing] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere_and_policies_are_valid(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
    for block in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL):
        if (body := yaml.safe_load(block))["kind"] == POLICY.name:
            assert POLICY.parse(body).fault is None


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []
