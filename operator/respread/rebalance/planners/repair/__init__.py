"""Asks for the moves of `spread.repair`, which give a pod what its own spec asks for.

`required` repairs the node affinity, taints and pod affinity that `rules` finds broken, with
`make_way` to move other pods first. `wishes` repairs topology spread constraints and preferred node
affinity. Both build on `base`.
"""
