"""What all commands share: how a failure is reported, signals, streams and settings."""

import argparse
import dataclasses
import io
import os
import signal
import sys
import threading

import pytest

from mo import console
from mo.errors import Blocker, InternalError, ModelError, Refusal, quoted, unknown_name
from mo.flags import Flags, flag
from mo.formats.images import ImageOptions
from mo.save import SaveOptions

posix = pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals and pipes")


def failing(error):
    def command():
        raise error

    return command


@pytest.mark.parametrize(
    ("error", "status", "said"),
    [
        (ModelError("a\x1b[2J", hint="b"), 2, "a\\x1b[2J\n  try: b"),
        (FileNotFoundError(2, "No such file", "m.onnx"), 2, "m.onnx: No such file"),
        (OSError("the disk is gone"), 2, "the disk is gone"),
        (InternalError("a"), 2, "a\n  This is a bug in mo-vpu; please report it with the model."),
        (KeyboardInterrupt(), 130, "interrupted"),
    ],
)
def test_a_failure_becomes_a_message_and_a_status(error, status, said, capsys):
    assert console.run_command(failing(error)) == status
    assert capsys.readouterr() == ("", f"error: {said}\n")


@pytest.mark.parametrize(
    ("error", "said"), [(MemoryError(), "out of memory\n  try:"), (KeyError(1), "KeyError at ")]
)
def test_an_error_that_is_not_ours_is_explained(error, said, capsys):
    assert console.run_command(failing(error)) == 2
    assert capsys.readouterr().err.startswith(f"error: {said}")


@pytest.mark.parametrize("debug", [False, True])
def test_only_debug_shows_the_traceback_of_a_bug(debug, capsys):
    error = InternalError("broken")
    error.__cause__ = KeyError(1)
    console.run_command(failing(error), debug)
    said = capsys.readouterr().err
    assert ("Traceback" in said, "--debug shows" in said) == (debug, not debug)


@posix
def test_the_first_signal_stops_a_command_and_a_second_lets_it_clean_up(capsys):
    def command():
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            signal.raise_signal(signal.SIGTERM)
            print("cleaned")

    before = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    try:
        assert console.run_command(command) == 143
        assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    finally:
        signal.signal(signal.SIGTERM, before)
    assert capsys.readouterr() == ("cleaned\n", "error: stopped by SIGTERM\n")


def test_a_command_runs_in_a_thread_where_it_cannot_have_signals():
    statuses = []
    thread = threading.Thread(target=lambda: statuses.append(console.run_command(lambda: 1)))
    thread.start()
    thread.join()
    assert statuses == [1]


@posix
def test_output_comes_by_the_line_and_outlives_its_reader(monkeypatch):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)

    def main():
        print("first")
        assert os.read(reading, 99) == b"first\n"
        os.close(reading)
        print("second")
        print("unheard", file=sys.stderr)
        return 1

    with io.FileIO(writing, "w") as pipe, monkeypatch.context() as patch:
        pipe.name = "<stdout>"
        stdout = io.TextIOWrapper(pipe, "utf-8")
        patch.setattr(sys, "stdout", stdout)
        patch.setattr(sys, "stderr", None)
        patch.setitem(sys.modules, "a_command", argparse.Namespace(main=main))
        assert console.launch("a_command") == 1
        sys.stdout.close()
        sys.stderr.close()
        os.fstat(writing)  # the caller's stream is still open


def test_a_letter_that_the_terminal_lacks_is_escaped(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert console.run_command(lambda: print("é", end="") or 0) == 0
    assert sys.stdout.buffer.getvalue() == b"\\xe9"


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_is_for_terminals_only(is_terminal, monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    sys.stderr.isatty = lambda: is_terminal
    items = [1, 2]
    shown = console.progress(items, "label")
    assert (shown is items, list(shown)) == (not is_terminal, items)


def test_a_long_list_of_names_is_cut_short():
    names = [str(n) for n in range(21)]
    assert quoted(names[:20]).endswith('"18", "19"')
    assert quoted(names).endswith('"18", "19" and 1 more')
    assert unknown_name("op", "Rel", ["Add", "Relu"]).hint == 'one of "Relu", "Add"'
    assert unknown_name("op", "Rel", []).hint is None


def test_a_refusal_groups_the_nodes_that_share_a_cause():
    blockers = [Blocker(name, "Foo", "unknown", "cut") for name in "aba"] + [
        Blocker("c", "Bar", "odd")
    ]
    assert (
        str(Refusal("no:", blockers))
        == 'no:\n  Foo "a", "b": unknown\n    try: cut\n  Bar "c": odd'
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class Toy(Flags):
    fast: bool = flag(True, "go slowly", "no_fast")
    loud: bool = flag(False, "say more")
    max_size: int = flag(1, "how large", type=int)


def test_settings_go_from_flags_to_keywords_and_back():
    parser = argparse.ArgumentParser()
    Toy.add_arguments(parser, "toy")
    assert vars(parser.parse_args([])) == {}
    given = vars(parser.parse_args(["--no-fast", "--loud", "--max-size", "0"]))
    toy, others = Toy.split(given | {"other": 1})
    assert (toy.chosen(), others) == ({"fast": False, "loud": True, "max_size": 0}, {"other": 1})
    assert toy.flags() == ["--no_fast", "--loud", "--max_size", "0"]


@pytest.mark.parametrize("kind", [ImageOptions, SaveOptions])
def test_settings_are_given_by_name_and_then_fixed(kind):
    with pytest.raises(TypeError, match="positional"):
        kind(None)
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(kind(), dataclasses.fields(kind)[0].name, None)
