"""Whatever stops a command, it leaves no partial file and spoils no old one."""

import errno
import os
import resource
import signal
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from support.commands import fails, succeeds

pytestmark = pytest.mark.native
PACK = ["pack", "x.npy", "-f", "chw32", "-o", "old"]
# The command, paused once its output is half written.
PAUSED = """
import time, tensorpack.cli._pack
def pause(*arguments, out, **options):
    out[:100] = 1
    print("writing", flush=True)
    for _ in range(6000):  # a signal that comes just before a sleep does not end it
        time.sleep(0.02)
tensorpack.cli._pack.pack = pause
raise SystemExit(tensorpack.cli.main())
"""


@pytest.fixture(autouse=True)
def folder(in_empty_folder):
    np.save("x.npy", np.ones((32, 100, 100), np.int8))
    Path("old").write_text("precious")


def assert_untouched():
    assert sorted(os.listdir()) == ["old", "x.npy"] and Path("old").read_text() == "precious"


def start(*words, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, *words], text=True, **pipes | options)


@pytest.mark.parametrize("words", [PACK, ["info", "int8:chw32", "--shape", "40x9x9", "--svg", "old"]])
def test_no_room_for_the_file(words):
    process = start(
        "-m", "tensorpack", *words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))
    )
    assert process.communicate(timeout=60) == ("", "tensorpack: old: File too large.\n") and process.returncode == 2
    assert_untouched()


def test_a_file_larger_than_the_disk_is_not_begun():
    assert "No space left on device" in fails([*PACK, "--pitch", f"H={10**15}"])
    assert_untouched()


def test_a_disk_that_fills_after_the_check(monkeypatch):
    def fill_up(descriptor, offset, nbytes):
        os.write(descriptor, bytes(nbytes // 2))
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "posix_fallocate", fill_up, raising=False)
    assert "old: No space left on device" in fails(PACK)
    assert_untouched()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_and_kill(stop):
    process = start("-c", PAUSED, *PACK, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert process.stdout.readline() == "writing\n" and len(os.listdir()) == 3
    process.send_signal(stop)
    assert "Traceback" not in process.communicate(timeout=60)[1] and process.returncode == 128 + stop
    assert_untouched()


def test_a_closed_pipe_is_no_error_message():
    read_end, write_end = os.pipe()
    os.close(read_end)
    process = start("-m", "tensorpack", "formats", stdout=write_end)
    os.close(write_end)
    assert process.communicate(timeout=60)[1] == "" and process.returncode == 128 + signal.SIGPIPE


def test_links_and_modes_survive_and_pipes_are_not_replaced():
    os.chmod("old", 0o640)
    os.symlink("old", "link")
    succeeds([*PACK[:-1], "link"])
    assert os.path.islink("link") and (os.stat("old").st_size, stat.S_IMODE(os.stat("old").st_mode)) == (320_000, 0o640)
    os.mkfifo("pipe")
    assert "Name a file" in fails([*PACK[:-1], "pipe"])


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "link"])
def test_a_log_behind_stdout_is_not_replaced(name):
    os.symlink("/dev/stdout", "link")
    with open("old", "a") as log:
        process = start("-m", "tensorpack", *PACK[:-1], name, stdout=log)
    assert "Name a file" in process.communicate(timeout=60)[1] and process.returncode == 2
    os.remove("link")
    assert_untouched()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_is_kept_or_else_the_file(monkeypatch):
    def forbid(*arguments):
        raise PermissionError(errno.EPERM, os.strerror(errno.EPERM))

    os.chown("old", 1234, 5678)
    os.utime("old", (1, 1))
    with monkeypatch.context() as patch:
        patch.setattr(os, "chown", forbid)
        assert "has an owner" in fails(PACK)
    assert_untouched()
    succeeds(PACK)
    new = os.stat("old")
    assert (new.st_uid, new.st_gid, new.st_size) == (1234, 5678, 320_000) and new.st_mtime > 1


def test_where_space_cannot_be_reserved_it_is_written(monkeypatch):
    monkeypatch.delattr(os, "posix_fallocate", raising=False)
    succeeds(PACK)
    assert Path("old").read_bytes() == b"\1" * 320_000
