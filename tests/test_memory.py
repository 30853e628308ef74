import resource

import psutil
import pytest

from cptool import memory
from cptool.errors import NotApplicable
from cptool.methods.shared.node_table import aligned_zeros

GB = 10**9


@pytest.mark.parametrize(
    ("line", "folder", "file"),
    [("0::/job/step", "", "memory.max"), ("4:memory:/job/step", "memory", "memory.limit_in_bytes")],
)
def test_a_cgroup_has_the_limits_of_those_above_it(tmp_path, line, folder, file):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"3:cpu:/job\n{line}\n")
    (step := tmp_path / "sys/fs/cgroup" / folder / "job/step").mkdir(parents=True)
    (step / file).write_text("max\n")
    (step.parent / file).write_text(f"{GB}\n")
    assert memory.cgroup_limits(tmp_path) == [GB]
    assert memory.cgroup_limits(step) == []


def test_tables_count_together_until_they_are_freed(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 10 * GB)
    tables = [aligned_zeros(GB // 4, 2) for _ in range(4)]
    with pytest.raises(NotApplicable, match=r"need 2\.00 GB.*limit of 10\.0 GB"):
        aligned_zeros(GB // 4, 2)
    tables.pop()
    aligned_zeros(GB // 4, 2)


def test_a_limit_on_address_space_counts_what_is_mapped_already(monkeypatch):
    limit = psutil.Process().memory_info().vms + GB
    monkeypatch.setattr(
        resource,
        "getrlimit",
        lambda kind: (limit if kind == resource.RLIMIT_AS else resource.RLIM_INFINITY, -1),
    )
    memory.require_memory(GB / 2, "nodes")
    with pytest.raises(NotApplicable, match="memory limit"):
        memory.require_memory(1.2 * GB, "nodes")
    assert memory.is_out_of_memory(RuntimeError("can't start new thread"))
