"""The ways in which an administrator says stop."""


def pause(scene):
    annotations = {"respread.io/paused-until": "2999-01-01T00:00:00Z"}
    scene.client.patch("PlacementPolicy", "main", {"metadata": {"annotations": annotations}})


def observe(scene):
    scene.edit_policy(mode="Observe")


def delete_policy(scene):
    scene.client.delete("PlacementPolicy", "main")
