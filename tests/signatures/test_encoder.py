import importlib.util
import socket

import numpy as np
import pytest

from failsig import FailsigError, InputError, Settings, Triage
from failsig.signatures.encoder import MINILM_NAME, TOKENIZER_FILE, WEIGHTS_FILE, comparable, open_encoder, unit
from failsig.signatures.words import words_of
from histories import DISK, IMPORT, LINKER, RESET, ROOT, failsig, finish, job, signatures_by_job, start, write_jobs

TEXTS = [RESET, "Connection reset by peer while downloading", DISK, IMPORT, LINKER, "é 失败 💥", f"{DISK} " * 200]
NO_NETWORK = """
import os, sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        os._exit(99)
sys.addaudithook(refuse)
"""


needs_torch = pytest.mark.skipif(
    not importlib.util.find_spec("sentence_transformers"), reason="needs the extra `torch`"
)


@pytest.fixture
def cut_off(tmp_path):
    """The environment of a runner with an empty cache, whose only model hub is a closed port."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = f"http://127.0.0.1:{closed.getsockname()[1]}"
        yield {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path / "hub"), "HF_ENDPOINT": hub, "no_proxy": "*"}


def test_the_default_needs_no_download_and_neither_does_an_old_model_file(cut_off):
    old = ROOT / "tests" / "fixtures" / "format-1" / "model.failsig"
    new_jobs = write_jobs([job(2, "KeyError: 'spout'")], "new.jsonl")
    for arguments in (
        ("nightly", write_jobs([job(1, RESET)])),
        ("score", new_jobs),
        ("score", new_jobs, "--model", old),
    ):
        ran = finish(start(*arguments, env=cut_off, prelude=NO_NETWORK))
        assert ran.status == 0, ran.err
    assert sum(file.stat().st_size for file in open_encoder("failsig", "cpu").folder.iterdir()) < 10_000_000


@pytest.mark.parametrize("file", [WEIGHTS_FILE, TOKENIZER_FILE])
def test_a_saved_copy_of_the_default_is_the_same_encoder_and_damage_to_it_is_named(file, tmp_path):
    for name in ("whole", "damaged"):
        assert failsig("encoder", tmp_path / name).status == 0
    assert open_encoder(str(tmp_path / "whole"), "cpu").identity == open_encoder("failsig", "cpu").identity
    (tmp_path / "damaged" / file).write_text("<html>Not Found</html>")
    with pytest.raises(FailsigError, match="is damaged"):
        open_encoder(str(tmp_path / "damaged"), "cpu").encode([RESET])


@pytest.mark.parametrize(
    ("name", "errors"),
    [
        ("failsig", ["не удалось открыть журнал", "превышен размер очереди заказов"]),
        pytest.param(MINILM_NAME, ["the journal is sealed", "the order queue overflowed"], marks=needs_torch),
    ],
)
def test_any_encoder_joins_a_variant_and_tells_other_errors_apart(name, errors):
    lines = [RESET, f"{RESET} again", *(f"OSError: {error}" for error in errors)]
    triage = Triage(settings=Settings(encoder=name))
    triage.nightly(write_jobs([job(number, line) for number, line in enumerate(lines, 1)]))
    first, second, *others = signatures_by_job(triage).values()
    assert (first == second, len({first, *others})) == (True, 3)


@needs_torch
def test_a_folder_that_holds_no_model_is_named(tmp_path):
    with pytest.raises(InputError, match="cannot load the encoder"):
        open_encoder(str(tmp_path), "cpu").encode([RESET])


def test_another_encoder_without_the_extra_says_what_to_install():
    absent = "import sys; sys.modules['sentence_transformers'] = None"
    ran = finish(start("train", "--encoder", "example/model", prelude=absent + NO_NETWORK))
    assert (ran.status, "the extra `torch`" in ran.err) == (2, True), ran.err


@needs_torch
def test_when_it_cannot_be_had_the_error_gives_the_remedy_and_the_jobs_are_kept(cut_off):
    ran = finish(
        start("nightly", write_jobs([job(1, RESET)]), "--encoder", MINILM_NAME, env=cut_off | {"HF_HUB_OFFLINE": "1"})
    )
    assert (ran.status, "cannot load the encoder" in ran.err) == (2, True), ran.err
    assert "failsig encoder FOLDER" in ran.err
    assert Triage().nightly().clustered.signatures == 1


def test_a_missing_folder_is_not_taken_for_a_name_to_download():
    with pytest.raises(InputError, match=r"there is no encoder folder \./minilm"):
        open_encoder("./minilm", "cpu")


@needs_torch
def test_the_default_gives_the_vectors_that_sentence_transformers_gets_from_its_folder():
    from sentence_transformers import SentenceTransformer

    own = open_encoder("failsig", "cpu")
    logs = [path.read_text() for path in (ROOT / "datasets" / "sample" / "logs").iterdir()]
    words = words_of(" ".join([*TEXTS, *logs, "unquiescing zk3 ';' " + "x" * 101]))
    theirs = SentenceTransformer(str(own.folder), device="cpu").encode(words)
    assert np.allclose(unit(own.encode(words)), unit(theirs), atol=2e-3)


@needs_torch
def test_minilm_is_the_same_encoder_by_name_from_a_folder_and_as_the_last_release_ran_it(tmp_path):
    assert failsig("encoder", tmp_path / "saved", "--encoder", MINILM_NAME).status == 0
    triage = Triage("store", Settings(encoder=str(tmp_path / "saved")))
    triage.nightly(write_jobs([job(1, RESET), job(2, DISK)]))
    by_name = Triage(settings=Settings(encoder=MINILM_NAME))
    (scored,) = by_name.score(write_jobs([job(3, f"{RESET} again")]), model="store/model.failsig").jobs
    assert scored.signature == next(triage.export())["signature"]
    assert comparable("all-MiniLM-L6-v2 int8 afdb6f1a", open_encoder(MINILM_NAME, "cpu").identity)
