"""Kubeconfigs of users with few rights."""

from respread.sandbox.waiting import wait_for


def account(scene, name, *binding):
    kubectl = scene.plane.kubectl
    kubectl("create", "serviceaccount", name, "-n", scene.namespace)
    kubectl("create", *binding, f"--serviceaccount={scene.namespace}:{name}")
    token = kubectl("create", "token", name, "-n", scene.namespace).strip()
    return scene.plane.write_kubeconfig(name, {"token": token}, scene.namespace)


def tenant(scene):
    """One who has the role `view` in the scene's namespace."""
    config = account(
        scene, "tenant", "rolebinding", "view", "--clusterrole=view", "-n", scene.namespace
    )
    may = "--kubeconfig", config, "auth", "can-i", "list", "podmoves"
    wait_for("the aggregation", lambda: "yes" in scene.plane.kubectl(*may))
    return config
