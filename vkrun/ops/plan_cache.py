"""The Plans of whole networks on disk, so that a warm load need not plan."""

import hashlib
import os
import pickle
from dataclasses import replace
from functools import cache
from pathlib import Path

from vkrun.compiler.compile import compile_graph
from vkrun.host import paths
from vkrun.host.disk_cache import DiskCache
from vkrun.ir.graph import Graph
from vkrun.ir.plan import Limits, Plan
from vkrun.ops.operation import Operation


def cached_plan(graph: Graph, limits: Limits, specialize: bool) -> Plan:
    """As `compile_graph`, for a Graph whose constants hold no values."""
    if not all(isinstance(node.work, Operation) for node in graph.nodes if node.work):
        return compile_graph(graph, limits, specialize)  # the text of other work does not tell all of it
    disk = DiskCache(paths.cache_folder() / "plans", _installed_code())
    # A set has another order in each process.
    device = replace(limits, features=frozenset()), sorted(limits.features)
    key = repr((graph, device, specialize))
    if saved := disk.load(key):
        plan: Plan = pickle.loads(saved)
    else:
        plan = compile_graph(graph, limits, specialize)
        disk.store(key, pickle.dumps(plan))
    return plan


@cache
def _installed_code() -> str:
    """It changes with an upgrade or an edit, of a rule or of a built module."""
    stamps = []
    for folder, inner, files in os.walk(paths.PACKAGE):
        inner[:] = sorted(set(inner) - {"__pycache__"})
        for name in sorted(files):
            status = Path(folder, name).stat()
            stamps.append((folder, name, status.st_size, status.st_mtime_ns))
    return hashlib.sha256(repr(stamps).encode()).hexdigest()
