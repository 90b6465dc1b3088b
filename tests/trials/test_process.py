"""The command's output, status and signals, through the command line."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from histories import finish, start


def python(code, **options):
    return start("run", "--", sys.executable, "-uc", code, **options)


def test_each_stream_stays_the_command_s_own_and_so_does_the_status():
    ran = finish(python("import sys; print('out'); print('err', file=sys.stderr); sys.exit(7)"))
    assert (ran.status, ran.out) == (7, "out\n")
    assert ran.err.startswith("err\n")


def test_streams_that_go_to_one_place_keep_their_order():
    process = python("import os\nfor n in range(2000): os.write(1 + n % 2, b'%d ' % n)", stderr=subprocess.STDOUT)
    assert process.communicate()[0].split() == [str(n) for n in range(2000)]


def test_gradle_s_streams_keep_their_order_wherever_they_go():
    gradle = Path("gradlew").absolute()
    gradle.write_text("#!/bin/sh\necho report; echo tally >&2; echo end\n")
    gradle.chmod(0o755)
    assert finish(start("run", "--", str(gradle), "check")).out == "report\ntally\nend\n"


def test_output_comes_before_the_command_ends_and_input_reaches_it():
    process = python("print('name? '); print('hello', input())", stdin=subprocess.PIPE)
    assert process.stdout.readline() == "name? \n"
    assert process.communicate("Ann\n") == ("hello Ann\n", "")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_reaches_what_the_command_started_and_is_no_pass(number):
    inner = (
        "import signal, sys, time\n"
        f"signal.signal({int(number)}, lambda *_: sys.exit(print('cleaned up')))\n"
        "print('ready'); time.sleep(200)"
    )
    outer = (
        "import signal, subprocess, sys\n"
        f"signal.signal({int(number)}, lambda *_: None)\n"
        f"subprocess.run([sys.executable, '-uc', {inner!r}])"
    )
    # A test run in the background inherits an ignored SIGINT.
    process = python(outer, prelude="import signal; signal.signal(signal.SIGINT, signal.default_int_handler)")
    assert process.stdout.readline() == "ready\n"
    process.send_signal(number)
    ran = finish(process)
    assert (ran.status, ran.out) == (128 + number, "cleaned up\n")


def test_a_command_that_is_killed_gives_the_shell_s_status():
    assert finish(python("import os; os.kill(os.getpid(), 9)")).status == 137


def test_a_server_that_is_left_running_does_not_hold_the_job():
    ran = finish(start("run", "--", "sh", "-c", "sleep 600 & echo $! > pid; echo done"))
    os.kill(int(Path("pid").read_text()), signal.SIGKILL)
    assert (ran.status, ran.out) == (0, "done\n")


def test_the_tests_go_on_when_nobody_reads_their_output():
    process = python("import pathlib; print('x' * 10**6); pathlib.Path('ended').touch()")
    process.stdout.close()
    assert process.wait() == 0
    assert Path("ended").exists()


def test_a_program_that_is_missing_is_named():
    ran = finish(start("run", "--", "no-such-runner"))
    assert ran.status == 2
    assert "cannot start 'no-such-runner'" in ran.err


def test_a_new_flake_is_named():
    Path("test_shop.py").write_text("import os\ndef test_flaky(): assert os.path.exists('../d') or os.mkdir('../d')")
    ran = finish(start("run", "--", "pytest"))
    assert ran.status == 0
    assert "test_shop.py::test_flaky is a flake: failed 0 of " in ran.err
