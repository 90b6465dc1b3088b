import importlib.util
import socket

import numpy as np
import pytest

from failsig import FailsigError, InputError, Settings, Triage
from failsig.signatures.embedding.encoders import comparable, open_encoder
from failsig.signatures.embedding.encoders.minilm_files import FILES, MINILM_IDENTITY, MINILM_NAME, ONNX_FILE
from failsig.signatures.embedding.encoders.static_runtime import WEIGHTS_FILE, shipped_folder
from failsig.signatures.embedding.encoders.torch_runtime import TorchEncoder
from failsig.signatures.embedding.vectors import unit
from histories import DISK, IMPORT, LINKER, RESET, ROOT, failsig, finish, job, signatures_by_job, start, write_jobs

TEXTS = [RESET, "Connection reset by peer while downloading", DISK, IMPORT, LINKER, "é 失败 💥", f"{DISK} " * 200]
NO_NETWORK = """
import os, sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        os._exit(99)
sys.addaudithook(refuse)
"""

WITH_MINILM = Settings(encoder=MINILM_NAME)

needs_torch = pytest.mark.skipif(
    not importlib.util.find_spec("sentence_transformers"), reason="needs the extra `torch`"
)


@pytest.fixture
def minilm():
    return open_encoder(MINILM_NAME, "cpu")


@pytest.fixture(scope="module")
def on_torch():
    return TorchEncoder(MINILM_NAME, "cpu")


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
    assert sum(file.stat().st_size for file in shipped_folder().iterdir()) < 10_000_000


@needs_torch
def test_the_default_is_a_sentence_transformer_too():
    from sentence_transformers import SentenceTransformer

    theirs = SentenceTransformer(str(shipped_folder()), device="cpu").encode(TEXTS)
    assert np.allclose(unit(open_encoder("failsig", "cpu").encode(TEXTS)), unit(theirs), atol=2e-3)


def test_a_saved_copy_of_the_default_is_the_same_encoder_and_damage_to_it_is_named(tmp_path):
    for name in ("whole", "damaged"):
        assert failsig("encoder", tmp_path / name).status == 0
    assert open_encoder(str(tmp_path / "whole"), "cpu").identity == open_encoder("failsig", "cpu").identity
    (tmp_path / "damaged" / WEIGHTS_FILE).write_text("<html>Not Found</html>")
    with pytest.raises(FailsigError, match="is damaged"):
        open_encoder(str(tmp_path / "damaged"), "cpu").encode([RESET])


@pytest.mark.parametrize(
    ("name", "errors"),
    [
        ("failsig", ["не удалось открыть журнал", "превышен размер очереди заказов"]),
        (MINILM_NAME, ["the journal is sealed", "the order queue overflowed"]),
    ],
)
def test_any_encoder_joins_a_variant_and_tells_other_errors_apart(name, errors):
    lines = [RESET, f"{RESET} again", *(f"OSError: {error}" for error in errors)]
    triage = Triage(settings=Settings(encoder=name))
    triage.nightly(write_jobs([job(number, line) for number, line in enumerate(lines, 1)]))
    first, second, *others = signatures_by_job(triage).values()
    assert (first == second, len({first, *others})) == (True, 3)


def test_vectors_have_unit_length_and_follow_meaning(minilm):
    vectors = minilm.encode([*TEXTS, ""])
    assert vectors.shape == (len(TEXTS) + 1, 384)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert np.argmax(vectors[1:] @ vectors[0]) == 0


def test_a_vector_does_not_depend_on_its_batch(minilm):
    assert np.array_equal(minilm.encode(TEXTS), np.vstack([minilm.encode([text]) for text in TEXTS]))


@needs_torch
def test_the_two_runtimes_agree(minilm, on_torch):
    assert (minilm.encode(TEXTS) * on_torch.encode(TEXTS)).sum(axis=1).min() > 0.97
    assert minilm.identity != on_torch.identity
    assert comparable(minilm.identity, on_torch.identity)


@needs_torch
def test_a_model_built_on_one_runtime_is_scored_on_the_other(on_torch, tmp_path):
    on_torch.save(tmp_path / "saved")
    saved = open_encoder(str(tmp_path / "saved"), "cpu")
    assert (type(saved), saved.identity) == (TorchEncoder, on_torch.identity)
    triage = Triage("store", Settings(encoder=str(tmp_path / "saved")))
    triage.nightly(write_jobs([job(1, RESET), job(2, DISK)]))
    (scored,) = (
        Triage(settings=WITH_MINILM).score(write_jobs([job(3, f"{RESET} again")]), model="store/model.failsig").jobs
    )
    assert scored.signature == next(triage.export())["signature"]


@needs_torch
def test_a_folder_that_holds_no_model_is_named(tmp_path):
    with pytest.raises(InputError, match="cannot load the encoder"):
        open_encoder(str(tmp_path), "cpu").encode([RESET])


def test_another_encoder_without_the_extra_says_what_to_install():
    absent = "import sys; sys.modules['sentence_transformers'] = None"
    ran = finish(start("train", "--encoder", "example/model", prelude=absent + NO_NETWORK))
    assert (ran.status, "the extra `torch`" in ran.err) == (2, True), ran.err


def test_a_saved_folder_serves_a_runner_without_network(minilm, cut_off, tmp_path):
    folder = str(tmp_path / "saved")
    assert failsig("encoder", folder, "--encoder", MINILM_NAME).status == 0
    saved = open_encoder(folder, "cpu")
    assert saved.identity == MINILM_IDENTITY
    assert np.array_equal(saved.encode(TEXTS), minilm.encode(TEXTS))
    Triage(settings=WITH_MINILM).nightly(write_jobs([job(1, RESET)]))
    ran = finish(start("score", write_jobs([job(2, DISK)]), "--encoder", folder, env=cut_off, prelude=NO_NETWORK))
    assert ran.status == 0, ran.err


def test_once_it_is_cached_no_command_touches_the_network(minilm):
    minilm.encode([RESET])
    for arguments in (("nightly", write_jobs([job(1, RESET)])), ("score", write_jobs([job(2, DISK)], "new.jsonl"))):
        assert finish(start(*arguments, "--encoder", MINILM_NAME, prelude=NO_NETWORK)).status == 0


def test_when_it_cannot_be_had_the_error_gives_the_remedy_and_the_jobs_are_kept(cut_off):
    ran = finish(
        start("nightly", write_jobs([job(1, RESET)]), "--encoder", MINILM_NAME, env=cut_off | {"HF_HUB_OFFLINE": "1"})
    )
    assert (ran.status, "cannot download the encoder" in ran.err) == (3, True), ran.err
    assert "failsig encoder FOLDER" in ran.err
    assert Triage().nightly().clustered.signatures == 1


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_folder_is_named(minilm, name, tmp_path):
    minilm.save(tmp_path)
    (tmp_path / name).write_text("<html>Not Found</html>")
    with pytest.raises(FailsigError, match="is damaged"):
        open_encoder(str(tmp_path), "cpu").encode([RESET])


def test_a_missing_folder_is_not_taken_for_a_name_to_download():
    with pytest.raises(InputError, match=r"there is no encoder folder \./minilm"):
        open_encoder("./minilm", "cpu")


def test_a_device_is_not_ignored(tmp_path):
    (tmp_path / ONNX_FILE).parent.mkdir()
    (tmp_path / ONNX_FILE).touch()
    with pytest.raises(InputError, match="CPU only"):
        open_encoder(str(tmp_path), "cuda")
