"""Whatever ends a run, an output file is the old one or the new one, and nothing else is left behind."""

import pytest

COUNT = "out y: f32[N]; y[i] = i"


@pytest.mark.parametrize("suffix", ["npy", "npz", "safetensors", "csv"])
def test_a_full_disk_leaves_the_old_file(sandbox, suffix):
    disk = sandbox.mount("disk", "size=64k")
    (disk / f"y.{suffix}").write_text("old")
    (sandbox.path / "count.aj").write_text(COUNT)
    ended = sandbox.run("run", "count.aj", "N=100000", "--backend", "tcc", "-o", f"disk/y.{suffix}")
    assert ended.returncode == 1
    assert f"disk/y.{suffix}" in ended.stderr and "No space left" in ended.stderr
    assert {file.name: file.read_text() for file in disk.iterdir()} == {f"y.{suffix}": "old"}
