import gzip
import io
import zipfile
from pathlib import Path

import pytest

from failsig.errors import InputError
from failsig.support import opening
from failsig.support.opening import DamagedArchive, decoded, file_chunks, unpacked, zip_members

TEXT = "naïve 😀\r\nsecond\rthird"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("layers", [0, 1, 2])
def test_text_is_the_same_however_it_is_saved_and_cut(encoding, layers):
    content = f"\ufeff{TEXT}".encode(encoding)
    for _ in range(layers):
        content = gzip.compress(content)
    assert "".join(decoded(unpacked(bytes([byte]) for byte in content))) == TEXT


def test_what_precedes_the_damage_comes_first():
    Path("a.gz").write_bytes(gzip.compress(b"kept")[:-6])
    chunks = file_chunks("a.gz")
    assert next(chunks) == b"kept"
    with pytest.raises(DamagedArchive, match="cut off"):
        next(chunks)


def test_a_missing_file_is_bad_input():
    with pytest.raises(InputError, match="No such file"):
        next(file_chunks("nowhere"))


def test_a_damaged_member_does_not_cost_the_others():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.mkdir("folder")
        archive.writestr("a", "spoilt")
        archive.writestr("b", "whole")
    with zip_members([buffer.getvalue().replace(b"spoilt", b"SPOILT")]) as members:
        assert list(members) == ["a", "b"]
        with pytest.raises(DamagedArchive, match="damaged"):
            list(members["a"])
        assert list(members["b"]) == [b"whole"]


def test_a_log_past_the_limit_is_refused_before_any_of_it_is_given_out(monkeypatch):
    monkeypatch.setattr(opening, "MAX_LOG_BYTES", 2**20)
    log = b"a line\n" * 2**18
    Path("a.gz").write_bytes(gzip.compress(log))
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a.log", log)
    with zip_members(file_chunks("a.zip")) as members:
        piped = opening.measured_log([log[:9], log], None)
        for chunks in (piped, opening.measured_log(file_chunks("a.gz"), "a.gz"), members["a.log"]):
            with pytest.raises(InputError, match="the log is larger"):
                next(chunks)
