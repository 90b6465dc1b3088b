"""Times the failure picker on the logs in DATA, beside an earlier release of it and beside Drain3.

python training/benchmark_extract.py DATA [--every N] [--release PYTHON] [--drain]

PYTHON is that of an environment which has the release. Times are CPU seconds of one core, in one process, on logs that
are already unpacked in memory.
"""

import argparse
import gzip
import logging
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from failsig.logs import read_log
from failsig.support.opening import decoded

# Drain3 has no masks by default, and expects its user to give some for the values that vary.
MASKS = {
    "IP": r"(?<![A-Za-z0-9])\d{1,3}(?:\.\d{1,3}){3}(?![A-Za-z0-9])",
    "HEX": r"(?<![A-Za-z0-9])(?:0x[0-9a-fA-F]+|[0-9a-f]{7,})(?![A-Za-z0-9])",
    "NUM": r"(?<![A-Za-z0-9])[-+]?\d+(?![A-Za-z0-9])",
}

Tool = Callable[[bytes], object]


def failsig(log: bytes) -> object:
    return read_log(decoded([log]))


def drain(masks: dict[str, str], shared: bool) -> Tool:
    """A miner for each log, or one for all, whose templates could then be compared between logs."""
    # The release's environment runs this file too, and need not have Drain3.
    from drain3 import TemplateMiner
    from drain3.masking import MaskingInstruction
    from drain3.template_miner_config import TemplateMinerConfig

    config = TemplateMinerConfig()
    config.masking_instructions = [MaskingInstruction(pattern, name) for name, pattern in masks.items()]
    miner = TemplateMiner(config=config)

    def mine(log: bytes) -> None:
        add = (miner if shared else TemplateMiner(config=config)).add_log_message
        for line in log.decode("utf-8", errors="replace").split("\n"):
            add(line)

    return mine


def measure(tools: dict[str, Tool], paths: Sequence[Path]) -> None:
    """The tools take turns on each log, so that a busy machine slows them alike."""
    size, seconds = 0, dict.fromkeys(tools, 0.0)
    for path in paths:
        log = gzip.decompress(path.read_bytes())
        size += len(log)
        for name, tool in tools.items():
            began = time.process_time()
            tool(log)
            seconds[name] += time.process_time() - began
    print(f"{len(paths)} logs, {size / 1e6:.0f} MB")
    for name, spent in seconds.items():
        print(f"  {name:36} {size / 1e6 / spent:6.2f} MB/s {spent / seconds['failsig']:6.1f} x failsig's time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=1, help="read one log in this many")
    parser.add_argument("--release", metavar="PYTHON", help="time that environment's failsig on the same logs")
    parser.add_argument("--drain", action="store_true", help="compare with Drain3, which is slow, on a twentieth")
    options = parser.parse_args()
    logging.getLogger("drain3").setLevel(logging.ERROR)
    paths = sorted(options.data.rglob("*.log.gz"))[:: options.every]
    if not paths:
        parser.error(f"{options.data} holds no .log.gz files")
    measure({"failsig": failsig}, paths)
    if options.release:
        print("The release:", flush=True)
        subprocess.run([options.release, __file__, options.data, f"--every={options.every}"], check=True)
    if options.drain:
        measure({"failsig": failsig, **peers()}, paths[::20])


def peers() -> dict[str, Tool]:
    return {
        "Drain3, no masks, a miner a log": drain({}, shared=False),
        "Drain3, three masks, a miner a log": drain(MASKS, shared=False),
        "Drain3, three masks, one miner": drain(MASKS, shared=True),
    }


if __name__ == "__main__":
    main()
