"""`make bench`: measures at one size and at a tenth of it, and prints the tables."""

import argparse

from respread.sandbox.cluster import control_plane
from tests.benchmarks import planning
from tests.benchmarks.commands import run_commands
from tests.benchmarks.peer import run_descheduler
from tests.benchmarks.probes import report
from tests.benchmarks.scale import Bench
from tests.benchmarks.shapes import SMALLEST


def heading(title, *columns):
    print(f"\n| {title} | {' | '.join(columns)} |\n|---{'|---' * len(columns)}|", flush=True)


def operator_figures(nodes, options, is_brief=False):
    with control_plane() as plane:
        bench = Bench(plane, nodes, options.seconds)
        heading(str(bench), "measured")
        if not (is_brief or options.alone):
            run_commands(plane, options.runs)
        bench.run_start() if is_brief else bench.run_all()
    return bench.figures


def peer_figures(options):
    with control_plane() as plane:
        Bench(plane, options.nodes, options.seconds)
        whole, deciding, peak = run_descheduler(plane, options.descheduler)
    report("descheduler: start to the end of one pass", f"{whole:.1f} s")
    report("descheduler: the pass alone", f"{deciding:.1f} s")
    report("descheduler: peak RSS", f"{peak:.0f} MB")
    return {"peak": peak, "ready": whole, "deciding": deciding}


def plan_costs(nodes):
    costs = {rules: planning.piled(nodes, rules) for rules in planning.RULES}
    costs["huge, at rest"] = planning.huge(nodes, is_stuck=False)
    costs["huge, fits nowhere"] = planning.huge(nodes, is_stuck=True)
    heading(f"`plan` on {nodes:,} nodes", "reading and deciding", "deciding", "memory")
    for shape, cost in costs.items():
        report(shape, f"{cost.seconds:.2f} s | {cost.deciding:.3f} s | {cost.megabytes:.1f} MB")
    return costs


def compare(ours, peer, plans, smaller):
    heading("Ratio", "measured")
    for key, what in (
        ("peak", "peak RSS, over the peer's"),
        ("ready", "start to `/readyz`, over the peer's whole pass"),
        ("deciding", "deciding for every workload once, over the peer's"),
    ):
        report(what, f"{ours[key] / peer[key]:.2f}" if peer else "no peer was given")
    report("CPU at 200 pod updates a second", f"{ours['churn']:.0%} of a core")
    report("longest hold of the event loop", f"{ours['hold']:.2f} s")
    over_plain = (plans[each].seconds / plans["plain"].seconds for each in list(planning.RULES)[1:])
    report(
        "`plan` with node affinity, anti-affinity or hard spread, over plain",
        ", ".join(f"{each:.1f}" for each in over_plain),
    )
    stuck, resting = plans["huge, fits nowhere"], plans["huge, at rest"]
    report(
        "a huge workload that fits nowhere, over the same at rest",
        f"{stuck.seconds / resting.seconds:.1f}; "
        f"deciding alone, {stuck.deciding / resting.deciding:.1f}",
    )
    if smaller:
        figures, costs = smaller
        times = [ours[key] / figures[key] for key in ("ready", "deciding")]
        times += [plans[shape].seconds / costs[shape].seconds for shape in plans]
        memory = [ours["rss"] / figures["rss"]]
        memory += [plans[shape].megabytes / costs[shape].megabytes for shape in plans]
        report(
            "ten times the cluster, on the worst shape",
            f"{max(times):.1f} times the time, {max(memory):.1f} times the memory",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000, help="each gets 30 pods")
    parser.add_argument("--seconds", type=int, default=60, help="the length of each steady phase")
    parser.add_argument("--runs", type=int, default=2, help="of each command; the best counts")
    parser.add_argument("--descheduler", help="the path of a binary to run on the same cluster")
    parser.add_argument("--alone", action="store_true", help="only the operator, at this size")
    options = parser.parse_args()
    if options.nodes < SMALLEST:
        parser.error(f"its pools and zones need at least {SMALLEST} nodes")
    ours = operator_figures(options.nodes, options)
    peer = options.descheduler and peer_figures(options)
    if not options.alone:
        tenth, plans = options.nodes // 10, plan_costs(options.nodes)
        smaller = tenth >= SMALLEST and (
            operator_figures(tenth, options, is_brief=True),
            plan_costs(tenth),
        )
        compare(ours, peer, plans, smaller)


if __name__ == "__main__":
    main()
