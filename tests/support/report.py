"""How benchmarks in Python print their figures, in the same form as report.h."""

import math

_missed_musts = []


def _report(name, value, unit, must, aim, sign):
    line = f"{name:<64} {value:>10.4g} {unit:<8}"
    for label, target in (("must", must), ("aim", aim)):
        if math.isnan(target):
            continue
        met = sign * value >= sign * target
        line += f"  {label} {target:g}: {'met' if met else 'MISSED'}"
        if label == "must" and not met:
            _missed_musts.append(name)
    print(line, flush=True)


def at_most(name, value, unit="", must=math.nan, aim=math.nan):
    _report(name, value, unit, must, aim, -1)


def at_least(name, value, unit="", must=math.nan, aim=math.nan):
    _report(name, value, unit, must, aim, 1)


def figure(name, value, unit=""):
    at_most(name, value, unit)


def skipped(name, reason):
    print(f"{name:<64}    skipped: {reason}", flush=True)


def status():
    """For the benchmark to exit with: 1 if any must was missed."""
    return 1 if _missed_musts else 0
