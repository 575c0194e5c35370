"""Creates a KubeVirt live migration to a chosen node, and never one that could land elsewhere."""

from http import HTTPStatus

from respread.api import MOVE, PodMove
from respread.kube.api import Api
from respread.kube.errors import ApiError
from respread.meta import HOSTNAME
from respread.state.kinds import MIGRATION
from respread.state.kubevirt import MOVE_LABEL, Migration, migration_name

_CLEAR_NO = (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN, HTTPStatus.UNPROCESSABLE_ENTITY)


class MigrationRefusedError(ApiError):
    """The migration was certainly not created.

    Either the API server refused it, or a dry run showed that its target node would be ignored.
    """


async def create_migration(api: Api, move: PodMove, hostname: str) -> Migration:
    """Creates the live migration of the PodMove's VM to the node with this hostname label.

    A dry run comes first: an older KubeVirt lacks addedNodeSelector, and the API server would
    silently drop it. In that case this raises MigrationRefusedError.
    """
    metadata = {
        "name": migration_name(move.uid),
        "labels": {MOVE_LABEL: move.uid},
        "ownerReferences": [MOVE.reference(move)],
    }
    vmi_name = move.spec.vmi and move.spec.vmi.name
    spec = {"vmiName": vmi_name, "addedNodeSelector": {HOSTNAME: hostname}}
    type_meta = {"apiVersion": MIGRATION.api_version, "kind": MIGRATION.name}
    body = type_meta | {"metadata": metadata, "spec": spec}

    async def post(**query: str) -> Migration:
        path = MIGRATION.path(move.namespace)
        try:
            return MIGRATION.parse(await api.request("POST", path, body, query=query))
        except ApiError as error:
            if error.status in _CLEAR_NO:
                raise MigrationRefusedError(f"the migration was refused: {error}") from error
            raise

    if (await post(dryRun="All")).hostname != hostname:
        raise MigrationRefusedError(
            "this KubeVirt drops addedNodeSelector, so a VM cannot be sent to a node; upgrade it"
        )
    return await post(fieldValidation="Strict")
