"""QEMU guests with the real kubelet and containerd, under the real control plane.

It is test equipment, and no part of the installed package. See docs/contributing/lab.md.
"""
