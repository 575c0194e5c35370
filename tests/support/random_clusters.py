"""Random nodes and pod specs that between them meet every scheduler filter."""

from respread.meta import HOSTNAME, ZONE
from respread.sandbox.samples import container

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
COLOURS = ("red", "blue")
NODES = ("n1", "n2", "n3", "n4")


class Dice:
    def __init__(self, random):
        self.pick = random.choice
        self._random = random

    def chance(self, probability):
        return self._random.random() < probability

    def maybe(self, probability, **fields):
        return fields if self.chance(probability) else {}

    def node(self, name):
        taint = {
            "key": "team",
            "value": self.pick(COLOURS),
            "effect": self.pick(["NoSchedule", "PreferNoSchedule"]),
        }
        labels = {"disk": self.pick(["ssd", "hdd"]), "cores": self.pick(["4", "16"])}
        room = {
            "cpu": self.pick(["3", "6"]),
            "memory": "4Gi",
            "pods": self.pick(["3", "9", "9", "9"]),
        }
        return (
            {
                "labels": labels | self.maybe(0.9, **{ZONE: self.pick("ab")}),
                # Asking for this resource tries one node, and changes nothing for other filters.
                "allocatable": room
                | {f"example.com/{name}": "1"}
                | self.maybe(0.5, **{"example.com/gpu": "1"}),
            }
            | self.maybe(0.25, taints=[taint])
            | self.maybe(0.07, unschedulable=True)
        )

    def labels(self):
        return {"colour": self.pick(COLOURS), "release": self.pick("12")}

    def resident(self, volumes):
        return (
            {"nodeName": self.pick(NODES), "containers": [self._container("app")]}
            | self.maybe(0.12, affinity={"podAntiAffinity": {REQUIRED: [self._term()]}})
            | self.maybe(0.5, volumes=[self.pick(volumes)])
        )

    def newcomer(self, volumes):
        before = [
            self._container(f"init-{n}") | self.maybe(0.5, restartPolicy="Always") for n in (1, 2)
        ]
        affinity = (
            self.maybe(
                0.2, nodeAffinity={REQUIRED: {"nodeSelectorTerms": self._some(self._node_term)}}
            )
            | self.maybe(0.2, podAffinity={REQUIRED: self._some(self._term)})
            | self.maybe(0.2, podAntiAffinity={REQUIRED: self._some(self._term)})
        )
        keys = self.pick([[ZONE], [HOSTNAME], [ZONE, HOSTNAME]])
        return (
            {"containers": [self._container("app")], "affinity": affinity}
            | self.maybe(0.3, initContainers=before)
            | self.maybe(0.15, resources={"requests": {"cpu": "3"}})
            | self.maybe(0.2, runtimeClassName="heavy")
            | self.maybe(0.08, nodeSelector={"disk": "ssd"})
            | self.maybe(0.5, tolerations=[self._toleration()])
            | self.maybe(0.4, topologySpreadConstraints=[self._constraint(key) for key in keys])
            | self.maybe(0.45, volumes=[self.pick(volumes)])
        )

    def _some(self, make):
        return [make() for _ in range(self.pick([1, 1, 2]))]

    def _container(self, name):
        made = container(
            name, cpu=self.pick(["0", "250m", "1"]), memory=self.pick(["1Mi", "0.5Gi", "1G"])
        )
        made["resources"] |= self.maybe(0.06, limits={"example.com/gpu": "1"})
        port = {"containerPort": 80, "hostPort": 80, "protocol": self.pick(["TCP", "TCP", "UDP"])}
        port |= self.maybe(0.5, hostIP=self.pick(["10.0.0.1", "10.0.0.2"]))
        return made | self.maybe(0.35 if name == "app" else 0, ports=[port])

    def _toleration(self):
        return self.pick(
            [
                {"operator": "Exists"},
                {
                    "key": "team",
                    "operator": "Exists",
                    "effect": self.pick(["NoSchedule", "NoExecute"]),
                },
                {"key": "team", "value": self.pick(COLOURS)},
            ]
        )

    def _node_term(self):
        by_label = self.pick(
            [
                {"key": ZONE, "operator": self.pick(["In", "NotIn"]), "values": ["a"]},
                {"key": ZONE, "operator": self.pick(["Exists", "DoesNotExist"])},
                {"key": "cores", "operator": self.pick(["Gt", "Lt"]), "values": ["8"]},
            ]
        )
        by_name = {"key": "metadata.name", "operator": "NotIn", "values": [self.pick(NODES)]}
        return {"matchExpressions": [by_label]} | self.maybe(0.3, matchFields=[by_name])

    def _selector(self):
        other_colour = {"key": "colour", "operator": "NotIn", "values": [self.pick(COLOURS)]}
        chosen = self.pick(
            [{"matchLabels": {"colour": self.pick(COLOURS)}}, {"matchExpressions": [other_colour]}]
        )
        return {"labelSelector": chosen} | self.maybe(0.25, matchLabelKeys=["release"])

    def _term(self):
        return (
            {"topologyKey": self.pick([ZONE, HOSTNAME])}
            | self._selector()
            | self.maybe(0.2, namespaces=["elsewhere"])
            | self.maybe(0.2, namespaceSelector=self.pick([{}, {"matchLabels": {"no": "match"}}]))
        )

    def _constraint(self, key):
        return (
            {
                "topologyKey": key,
                "maxSkew": self.pick([1, 1, 2]),
                "whenUnsatisfiable": "DoNotSchedule",
            }
            | self._selector()
            | self.maybe(0.3, minDomains=self.pick([3, 5]))
            | self.maybe(0.3, nodeAffinityPolicy="Ignore")
            | self.maybe(0.3, nodeTaintsPolicy="Honor")
        )
