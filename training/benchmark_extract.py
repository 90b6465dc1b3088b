"""Times the failure picker over every log in DATA, and beside Drain3 on a sample of them.

python training/benchmark_extract.py DATA [--every N]

Times are CPU seconds of one core on logs that are already unpacked in memory.
"""

import argparse
import gzip
import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from drain3 import TemplateMiner
from drain3.masking import MaskingInstruction
from drain3.template_miner_config import TemplateMinerConfig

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
    parser.add_argument("--every", type=int, default=20, help="compare on one log in this many")
    options = parser.parse_args()
    logging.getLogger("drain3").setLevel(logging.ERROR)
    paths = sorted(options.data.rglob("*.log.gz"))
    if not paths:
        parser.error(f"{options.data} holds no .log.gz files")
    measure({"failsig": failsig}, paths)
    peers = {
        "Drain3, no masks, a miner a log": drain({}, shared=False),
        "Drain3, three masks, a miner a log": drain(MASKS, shared=False),
        "Drain3, three masks, one miner": drain(MASKS, shared=True),
    }
    measure({"failsig": failsig, **peers}, paths[:: options.every])


if __name__ == "__main__":
    main()
