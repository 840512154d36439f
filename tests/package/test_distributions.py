"""The wheel and the sdist each do the main job outside the checkout."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "guarded_model"


def run(*command, **settings):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **settings).stdout


def interpreter(version):
    """pyenv's shim for a version that is installed but not selected is on the path, and fails."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    found = [*pyenv.glob(f"versions/{version}.*/bin/python"), shutil.which(f"python{version}")]
    return found[0] or pytest.fail(f"install Python {version}")


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run("uv", "build", "--quiet", "--out-dir", folder, ROOT)  # the wheel comes from the sdist
    return folder


@pytest.mark.parametrize("version", ["3.11", "3.13"])
@pytest.mark.parametrize("kind", ["whl", "tar.gz"])
def test_it_checks_a_model(dist, kind, version, tmp_path):
    (archive,) = dist.glob(f"*.{kind}")
    scripts = tmp_path / "env" / "bin"
    has_compiler = (kind, version) != ("tar.gz", "3.13")
    environment = os.environ if has_compiler else {**os.environ, "CC": "false"}
    run("uv", "venv", "--quiet", "--python", interpreter(version), tmp_path / "env")
    install = "uv", "pip", "install", "--quiet", "--refresh-package", "mo-vpu"
    own_copy = shutil.copy(archive, tmp_path)  # or a wheel cached from the other Python would serve
    run(*install, "--python", scripts / "python", own_copy, env=environment)

    check = scripts / "conformance", "check", EXAMPLE / "embedder.onnx", "--repair"
    assert "PASSED" in run(*check, "--inputs", EXAMPLE / "pictures", cwd=tmp_path)
    assert "Conv" in run(scripts / "conformance", "ops", cwd=tmp_path)
    suite = scripts / "pytest", "-q", "--pyargs", "conformance.suite.test_ops"
    some_ops = {**os.environ, "CONFORMANCE_OPS": "Scale,tf.Rsqrt,caffe.Power,mxnet.clip"}
    assert " passed" in run(*suite, cwd=tmp_path, env=some_ops)
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    assert all((packages / name / "py.typed").exists() for name in ("mo", "vpu", "conformance"))
    assert any(packages.glob("vpu/sim/_vector*.so")) == has_compiler
