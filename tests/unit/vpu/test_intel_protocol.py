"""How the Intel backend talks to the compiler. Stand-ins play the compiler and its process."""

import io
import json
import os
import struct
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

import mo
from mo.errors import Refusal
from tests.support.models import onnx_model
from tests.unit.vpu.blob_parts import blob_of
from vpu.intel import Compiler, IntelRefusal, Settings, SetupError, backend, environment


class Child(io.StringIO):
    """A worker's process and both its pipes. A number among the `replies` is an exit status."""

    def __init__(self, replies, jobs, stderr, text, **_):
        super().__init__()
        assert text
        self.replies, self.jobs, self.log = replies, jobs, stderr
        self.stdin = self.stdout = self
        self.status, self.killed = None, threading.Event()

    def flush(self):
        self.jobs.append(json.loads(self.getvalue().splitlines()[-1]))

    def readline(self):
        reply = self.replies.pop(0)
        if reply is None and self.jobs[-1]["blob"]:
            Path(self.jobs[-1]["blob"]).write_bytes(b"blob")
        if reply is ...:  # it hangs
            assert self.killed.wait(5)
        elif isinstance(reply, int):
            self.status = reply
            self.log.write(b"No module named openvino\n" if self.replies else b"Traceback\nlast\n")
        else:
            return json.dumps(reply)
        return ""

    def kill(self):
        self.status = self.status or -9
        self.killed.set()

    def poll(self):
        return self.status

    wait = poll


@pytest.fixture
def worker(monkeypatch):
    seen = SimpleNamespace(replies=[], jobs=[], children=[])

    def start(command, **options):
        seen.children.append(Child(seen.replies, seen.jobs, **options))
        return seen.children[-1]

    monkeypatch.setattr(subprocess, "Popen", start)
    monkeypatch.setattr(environment, "prepared", lambda: environment.Interpreter(Path(), Path()))
    seen.compiler = Compiler()
    yield seen
    seen.compiler.close()


def test_one_process_serves_model_after_model(worker):
    worker.replies += [None, "[ GENERAL_ERROR ] /src/a.cpp:12: bad\n layer " + "x" * 600, None]
    assert worker.compiler.compile("m.xml", Settings()) == b"blob"
    with pytest.raises(
        IntelRefusal, match=r"^Intel's compiler refused the model: bad layer x{590}$"
    ):
        worker.compiler.read("m.xml")
    worker.compiler.compile("m.xml", Settings("U8", "FP16", 6, False, config={"KEY": "1"}))
    plain, reading, chosen = worker.jobs
    assert plain | {"blob": None} == reading | {
        "ip": None,
        "op": None,
        "shaves": None,
        "hw": True,
        "interleave_in": False,
        "interleave_out": False,
        "config": {"MYRIAD_ENABLE_HW_ACCELERATION": "YES"},
    }
    assert reading["model"] == os.path.abspath("m.xml")
    assert chosen["config"] == {
        "MYRIAD_ENABLE_HW_ACCELERATION": "NO",
        "MYRIAD_NUMBER_OF_SHAVES": "6",
        "MYRIAD_NUMBER_OF_CMX_SLICES": "6",
        "MYRIAD_THROUGHPUT_STREAMS": "1",
        "KEY": "1",
    }
    (child,) = worker.children
    worker.compiler.close()
    assert (child.killed.is_set(), child.closed, child.log.closed) == (True, True, True)
    assert all(t.finished.is_set() for t in threading.enumerate() if isinstance(t, threading.Timer))


@pytest.mark.parametrize(
    ("replies", "error", "words"),
    [
        ([-11], IntelRefusal, r"crashed or hung on the model \(status -11\)"),
        ([...], IntelRefusal, r"crashed or hung on the model \(status -9\)"),
        ([1], SetupError, "does not start: last\n"),
        ([1, None], SetupError, "does not start: No module named openvino\n"),
    ],
)
def test_a_crash_costs_only_one_model(worker, replies, error, words):
    worker.replies += replies
    worker.compiler.patience = 0 if replies == [...] else 60
    with pytest.raises(error, match=words):
        worker.compiler.read("m.xml")
    assert worker.children[0].closed
    worker.replies.append(None)
    worker.compiler.patience = 60
    assert (worker.compiler.compile("m.xml", Settings()), len(worker.children)) == (b"blob", 2)


def test_a_process_that_ended_between_two_models_is_replaced(worker):
    worker.replies += [None, None]
    worker.compiler.read("m.xml")
    worker.children[0].status = -9
    worker.compiler.read("m.xml")
    assert [child.closed for child in worker.children] == [True, False]


WHOLE = b"\x7felf".ljust(56, b"\0") + struct.pack("<I", 60)


def ports(*kinds):
    return {n: SimpleNamespace(precision=p, layout=order) for n, (p, order) in enumerate(kinds)}


class Core:
    """Like OpenVINO's with no device: it caches the blob, and then fails to load it."""

    def __init__(self):
        self.networks = []

    def read_network(self, path):
        if path == "unreadable":
            raise ValueError(" ")
        kinds = ("FP32", "NCHW"), ("FP16", "NCDHW"), ("I32", "NC")
        self.networks.append(SimpleNamespace(input_info=ports(*kinds), outputs=ports(*kinds)))
        self.blob = {"sound": WHOLE, "cut": WHOLE + b"x", "other": b"x" + WHOLE[1:]}[path]
        return self.networks[-1]

    def set_config(self, config, device):
        self.cache = config["CACHE_DIR"]

    def load_network(self, network, device, config):
        assert (config["MYRIAD_DEVICE_CONNECT_TIMEOUT"], config["KEY"]) == ("-1", "1")
        os.write(1, b"a warning of the plugin\n")
        Path(self.cache, "entry").write_bytes(b"<header>\n" + self.blob)
        raise RuntimeError("no device")


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # it closes its replies only by exiting
@pytest.mark.skipif(sys.platform == "win32", reason="the worker runs only on Linux")
def test_the_worker_takes_the_blob_from_the_cache_and_replies_once_for_each_job(
    tmp_path, monkeypatch, capfd
):
    from vpu.intel import worker

    core, limits, blob = Core(), [], tmp_path / "m.blob"
    job = vars(Settings(ip="U8", interleave_out=True, config={"KEY": "1"})) | {"blob": str(blob)}
    jobs = [job | {"model": name} for name in ("sound", "cut", "other", "unreadable")]
    lines = map(json.dumps, [*jobs, {"model": "cut", "blob": None}])
    engine = SimpleNamespace(IECore=lambda: core)
    monkeypatch.setitem(sys.modules, "openvino", SimpleNamespace(inference_engine=engine))
    monkeypatch.setitem(sys.modules, "openvino.inference_engine", engine)
    monkeypatch.setattr(worker.resource, "setrlimit", lambda _, limit: limits.append(limit))
    monkeypatch.setattr(sys, "stdin", lines)
    with os.fdopen(os.dup(1), "w") as output:
        try:
            worker.serve()
        finally:
            os.dup2(output.fileno(), 1)
    printed = capfd.readouterr()
    replies = [json.loads(line) for line in printed.out.splitlines()]
    assert printed.err == "a warning of the plugin\n" * 3
    assert replies == [None, "no device", "no device", "ValueError", None]
    assert (blob.read_bytes(), limits, [*tmp_path.iterdir()]) == (WHOLE, [(0, 0)], [blob])
    assert vars(core.networks[0]) == {
        "input_info": ports(("U8", "NCHW"), ("U8", "NCDHW"), ("I32", "NC")),
        "outputs": ports(("FP32", "NHWC"), ("FP16", "NDHWC"), ("I32", "NC")),
    }


@pytest.fixture
def compile_with(monkeypatch):
    """Compiles a model of two nodes, with a compiler that gives these outputs or this refusal."""

    def run(answer, dtype="float", **options):
        def compile(path, settings):
            run.settings = settings
            if isinstance(answer, str):
                raise IntelRefusal(answer)
            return blob_of(inputs={"input000000": (2,)}, outputs=answer).to_bytes()

        monkeypatch.setattr(backend, "shared_compiler", lambda: SimpleNamespace(compile=compile))
        body = "a = Exp(x) y = Tanh(a)"
        model = onnx_model(f"g ({dtype}[2] x) => ({dtype}[2] y) {{ {body} }}")
        model.graph.node[0].name, model.graph.node[1].name = "up", "up/most"
        return backend.compile_graph(mo.convert_model(model), **options)

    return run


@pytest.mark.parametrize(
    ("dtype", "options", "expected"),
    [
        ("float", {}, (None, None)),
        ("float16", {}, ("FP16", "FP16")),
        ("float16", {"ip": "U8", "op": "FP32"}, ("U8", "FP32")),
    ],
)
def test_the_blob_has_the_model_s_names_and_types(compile_with, dtype, options, expected):
    blob = compile_with({"output000000": (2,), "output000000@shape": (1,)}, dtype, **options)
    assert [port.name for port in (*blob.inputs, *blob.outputs)] == ["x", "y", "y@shape"]
    assert compile_with.settings == Settings(*expected, config=compile_with.settings.config)


@pytest.mark.parametrize(
    ("answer", "node", "cause"),
    [
        ({"other": (1,)}, "y", "the blob lacks it"),
        ({"output000000": (1, 2)}, "y", "f32[2] has become FP16[1,2] NC"),
        ("the layer up is bad for x", "up", "the layer in this message comes from it"),
        ("the layer up/most is bad", "up/most", "the layer in this message comes from it"),
    ],
)
def test_a_refusal_speaks_in_the_model_s_names(compile_with, answer, node, cause):
    with pytest.raises(Refusal, match="--backend native") as refusal:
        compile_with(answer)
    assert [(each.node, each.cause) for each in refusal.value.blockers] == [(node, cause)]


def test_a_refusal_that_names_no_layer_is_passed_on(compile_with):
    with pytest.raises(IntelRefusal, match=r"^setup of x failed\n  try: --backend native$"):
        compile_with("setup of x failed")


def test_the_environment_lies_in_the_user_s_cache(monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    assert environment.home() == Path.home() / ".cache/mo-vpu/intel"
