"""KubeVirt's VirtualMachines and their running instances."""

from msgspec import convert

from respread.model.objects import Json, Record, Wire, WireObject, shared


class VirtualMachine(Record, frozen=True, kw_only=True):
    run_strategy: str
    deleting: bool


class Instance(Record, frozen=True, kw_only=True):
    owner_kind: str | None
    running: bool


class _Spec(Wire, frozen=True):
    run_strategy: str = ""
    running: bool | None = None


class _Status(Wire, frozen=True):
    phase: str = ""


class _Object(WireObject, frozen=True):
    spec: _Spec = _Spec()
    status: _Status = _Status()


def parse_vm(body: Json) -> VirtualMachine:
    wire = convert(body, _Object)
    implied = "Always" if wire.spec.running else "Halted"
    return VirtualMachine(
        **wire.metadata.identity(),
        run_strategy=shared(wire.spec.run_strategy or implied),
        deleting=wire.metadata.deletion_timestamp is not None,
    )


def parse_vmi(body: Json) -> Instance:
    wire = convert(body, _Object)
    owner = wire.metadata.controller()
    return Instance(
        **wire.metadata.identity(),
        owner_kind=owner.kind if owner else None,
        running=wire.status.phase == "Running",
    )
