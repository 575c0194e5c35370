"""The dashboard, against the models that Grafana generates from its own schema."""

import json
from itertools import combinations, product

import pytest
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.plugins import register_default_plugins
from grafana_foundation_sdk.cog.runtime import panelcfg_config
from grafana_foundation_sdk.models.dashboard import Dashboard

from tests.support.released_version import ROOT

SHIPPED = json.loads((ROOT / "manifests/monitoring/dashboard.json").read_text())


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        return {(*path, value)}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {leaf for key, each in parts for leaf in leaves(each, (*path, key))}


@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")  # Sidecars load the classic form.
def test_grafana_knows_every_field_and_kind_of_panel():
    register_default_plugins()
    understood = json.loads(JSONEncoder().encode(Dashboard.from_json(SHIPPED)))
    assert leaves(SHIPPED) - leaves(understood) == set()
    assert [each["type"] for each in SHIPPED["panels"] if not panelcfg_config(each["type"])] == []


def test_no_two_panels_share_an_id_or_a_place():
    def cells(panel):
        x, y, width, height = (panel["gridPos"][key] for key in "xywh")
        return {panel["id"], *product(range(x, x + width), range(y, y + height))}

    assert not any(a & b for a, b in combinations(map(cells, SHIPPED["panels"]), 2))


def test_no_panel_shows_a_zero_while_no_replica_leads():
    queries = [each["expr"] for panel in SHIPPED["panels"] for each in panel["targets"]]
    assert [each for each in queries if "vector(" in each] == []
