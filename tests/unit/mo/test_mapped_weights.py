import contextlib
import mmap
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser

from mo.errors import ModelError
from mo.formats import leases
from mo.formats.files import map_file
from mo.ir.pages import release

# Not getrusage, whose peak starts at the size of the parent process.
_PEAK_AFTER_MO = """
import mo.__main__
assert mo.__main__.main() == 0
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def _peak_mib(folder, weights):
    header = f'<ir_version: 8, opset_import: ["": 13]> g (float[{len(weights)}] x) => (float[] y)'
    model = parser.parse_model(header + "{ y = MatMul(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    onnx.save(model, folder / "m.onnx")
    command = [sys.executable, "-c", _PEAK_AFTER_MO, folder / "m.onnx", "-o", folder, "--silent"]
    peak = int(subprocess.check_output(command, cwd=Path(__file__).parents[3])) >> 10
    assert (folder / "m.bin").read_bytes() == weights.tobytes()
    return peak


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_weights_pass_through_without_staying_in_memory(tmp_path):
    weights = np.arange(4097 * 4096, dtype=np.float32).reshape(-1, 4096)  # 64 MiB
    assert _peak_mib(tmp_path, weights) - _peak_mib(tmp_path, weights[:2]) < 24


def test_changes_to_a_private_mapping_survive_a_release(tmp_path):
    (tmp_path / "w").write_bytes(bytes(1 << 20))
    with open(tmp_path / "w", "rb") as file:
        array = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8)
    array[:] = 7
    array.flags.writeable = False
    release(array)
    assert (array == 7).all()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has leases")
def test_a_command_maps_only_large_files_and_only_so_many(tmp_path, monkeypatch):
    monkeypatch.setattr(leases, "_MOST_FILES", 2)
    sizes = [(1 << 20) - 1, 1 << 20, 1 << 20, 1 << 20]
    for index, size in enumerate(sizes):
        (tmp_path / str(index)).write_bytes(bytes(size))
    with leases.mapping_large_files():
        owners = [type(map_file(tmp_path / str(index)).obj) for index in range(4)]
    if mmap.mmap not in owners and not can_lease(tmp_path / "1"):
        pytest.skip("this file system has no leases")
    assert owners == [bytes, mmap.mmap, mmap.mmap, bytes]
    assert type(map_file(tmp_path / "1").obj) is bytes


def can_lease(path):
    import fcntl

    with open(path, "rb") as file, contextlib.suppress(OSError):
        return not fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    return False


def test_a_file_that_grows_while_it_is_read_is_refused(tmp_path, monkeypatch):
    (tmp_path / "m").write_bytes(b"first")
    monkeypatch.setattr(
        "mo.formats.files.mapped", lambda *_: (tmp_path / "m").write_bytes(b"second") and None
    )
    with pytest.raises(ModelError, match="another program is changing this file"):
        map_file(tmp_path / "m")


@pytest.mark.skipif(not hasattr(mmap, "MADV_DONTNEED"), reason="pages cannot be released")
@pytest.mark.parametrize(("size", "released"), [(1 << 12, 0), (1 << 20, 1)])
def test_only_a_large_view_of_a_mapping_is_worth_a_release(tmp_path, size, released):
    class Watched(mmap.mmap):
        def madvise(self, advice):
            advised.append(advice)

    advised = []
    (tmp_path / "w").write_bytes(bytes(size))
    with open(tmp_path / "w", "rb") as file:
        mapping = Watched(file.fileno(), 0, access=mmap.ACCESS_READ)
    release(np.frombuffer(memoryview(mapping)[4:], np.float32)[1:])
    assert advised == [mmap.MADV_DONTNEED] * released
