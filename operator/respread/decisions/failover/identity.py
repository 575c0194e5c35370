"""Whether a BMC's machine is the node's. Powering off another is the worst that can happen."""

from uuid import UUID

from respread.model.bmc import Bmc, System
from respread.model.nodes import Node
from respread.model.snapshot import Snapshot

# What firmware reports when the maker has set none.
_PLACEHOLDERS = {UUID(int=0), UUID(int=2**128 - 1), UUID("03000200-0400-0500-0006-000700080009")}


def unfit_to_fence(snapshot: Snapshot, node: Node, bmc: Bmc, system: System) -> str | None:
    if not system.reset_target:
        return "the BMC offers no way to power the system off"
    theirs = _forms(system.uuid)
    owners = {each.name for each in snapshot.nodes if theirs & _forms(each.system_uuid)}
    advice = "if it is the right machine, put its serialNumber in the Secret"
    if owners and node.name not in owners:
        return f"the system's UUID is that of node {min(owners)}"
    if bmc.serial_number:
        matches = bmc.serial_number == system.serial_number
        return None if matches else "the system's serial number is not the Secret's serialNumber"
    if not owners:
        return f"the system's UUID is not the node's systemUUID; {advice}"
    twins = owners - {node.name}
    return f"node {min(twins)} has the same systemUUID; {advice}" if twins else None


def _forms(text: str) -> set[UUID]:
    """SMBIOS and BMCs can disagree on the byte order of the first three groups."""
    try:
        uuid = UUID(text.strip())
    except ValueError:
        return set()
    forms = {uuid, UUID(bytes_le=uuid.bytes)}
    return set() if forms & _PLACEHOLDERS else forms
