import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

import report_history as made
from failsig import Triage
from histories import failsig
from report_history import add, failed_test, flakes, record, signature_of

pytest.importorskip("fastapi", reason="the service needs the extra `serve`")

UNSEEN = "AttributeError: 'Basket' object has no attribute 'coupons'"


@pytest.fixture
def shop(tmp_path):
    return made.trained_shop(tmp_path / ".failsig")


@pytest.fixture
def client(shop):
    with made.serving(shop) as address, httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
        yield client


def scored(client, error, **more):
    answer = client.post("/v1/score", json={"jobs": [record(9000, 41, error, pr=9000)], **more})
    return answer.raise_for_status().json()["jobs"][0]


def test_scoring_gives_what_the_command_gives_and_stores_nothing(shop, client, tmp_path):
    jobs = [record(9000, 41, made.DISK, pr=9000), record(9001, 41, UNSEEN, pr=9000, name="lint")]
    (tmp_path / "jobs.json").write_text(json.dumps(jobs))
    line = [sys.executable, "-m", "failsig", "score", "jobs.json", "--format", "json"]
    expected = json.loads(subprocess.run(line, capture_output=True, check=True).stdout)
    assert client.post("/v1/score", json={"jobs": jobs}).json() == expected
    assert client.post("/v1/score", json=jobs).json() == expected
    assert len(list(shop.export())) == len(made.history())


def test_a_trunk_breakage_is_known_as_soon_as_it_is_stored(client):
    trunk = record(8000, 41, UNSEEN, hour=10)
    assert scored(client, UNSEEN)["blocking"]
    assert scored(client, UNSEEN, context=[trunk])["verdict"] == "BROKEN_TRUNK"
    assert [client.post("/v1/jobs", json=trunk).json()["new"] for _ in range(2)] == [1, 0]
    assert scored(client, UNSEEN)["verdict"] == "BROKEN_TRUNK"
    assert client.get("/v1/trunk").json()["broken"][0]["errors"] == [UNSEEN]


def test_a_new_model_is_picked_up_while_requests_go_on(shop, client):
    client.post("/v1/jobs", json=[record(8000, 41, UNSEEN, pr=8000)]).raise_for_status()
    assert scored(client, UNSEEN)["signature"] is None
    with ThreadPoolExecutor(1) as pool:
        night = pool.submit(Triage(shop.folder, made.SETTINGS).nightly)
        while not night.done():
            scored(client, made.DISK)
        night.result()
    (listed,) = client.get("/v1/signatures", params={"search": "coupons"}).json()["signatures"]
    assert scored(client, UNSEEN)["signature"] == listed["id"]


def test_signatures_are_listed_a_page_at_a_time(shop, client):
    answer = client.get("/v1/signatures", params={"sort": "minutes", "limit": 2, "offset": 1}).json()
    expected = shop.signatures(sort="minutes")
    assert answer["total"] == len(expected)
    assert [entry["id"] for entry in answer["signatures"]] == [found.id for found in expected[1:3]]


def test_a_label_changes_the_next_verdict_until_it_is_undone(shop, client):
    new = signature_of(shop, made.NEW).id
    assert not client.get(f"/v1/signatures/{new}").json()["signature"]["reviewed"]
    done = client.post(f"/v1/signatures/{new}/label", json={"verdict": "flaky", "author": "ada"}).json()
    assert scored(client, made.NEW)["verdict"] == "FLAKY"
    assert client.get(f"/v1/signatures/{new}").json()["review"]["author"] == "ada"
    client.post(f"/v1/corrections/{done['number']}/undo", json={}).raise_for_status()
    assert scored(client, made.NEW)["verdict"] != "FLAKY"


def test_merges_and_splits_show_at_once(shop, client):
    kept, merged = signature_of(shop, made.DISK).id, signature_of(shop, made.ONE_OFF).id
    assert client.get(f"/v1/signatures/{merged}").json()["signature"]["id"] == merged
    client.post(f"/v1/signatures/{kept}/merge", json={"others": [merged]}).raise_for_status()
    detail = client.get(f"/v1/signatures/{merged}").json()
    assert detail["signature"]["id"] == kept
    odd = detail["variants"][0]["fingerprint"]
    new = client.post(f"/v1/signatures/{kept}/split", json={"fingerprints": [odd]}).json()["signature"]
    assert client.get(f"/v1/signatures/{new}").json()["signature"]["template"] == made.ONE_OFF


def test_tests_and_the_quarantine_are_what_the_commands_print(shop, client):
    add(shop, flakes(failed_test("test_q.py::test_drain"), range(36, 40)))
    shop.cluster()
    assert client.get("/v1/tests", params={"owner": "@ada"}).json()["total"] == 0
    Path("CODEOWNERS").write_text("test_q.py @ada")
    for command in ("tests", "quarantine", "signatures"):
        answer = client.get(f"/v1/{command}", params={"owner": "@ada"}).json()
        assert (answer["total"], answer) == (1, json.loads(failsig(command, "--owner", "@ada", "--format", "json").out))
    client.post("/v1/quarantine/release", json={"test": "test_drain", "ticket": "SHOP-7"}).raise_for_status()
    assert client.get("/v1/quarantine", params={"owner": "@ada"}).json()["tests"] == []
    assert client.post("/v1/quarantine/add", json={"test": "test_drain", "expires": "soon"}).status_code == 422


def test_the_same_label_sent_twice_is_one_correction(shop, client):
    path = f"/v1/signatures/{signature_of(shop, made.NEW).id}/label"
    with ThreadPoolExecutor(2) as pool:
        numbers = list(pool.map(lambda _: client.post(path, json={"verdict": "FLAKY"}).json()["number"], range(2)))
    assert (numbers, len(shop.corrections())) == ([1, 1], 1)


def test_bad_requests_get_their_cause_and_store_nothing(shop, client):
    known = signature_of(shop, made.NEW).id
    for path, body, status, cause in [
        ("/v1/score", "{", 422, "not JSON"),
        ("/v1/score", "[" * 5000, 422, "not JSON"),
        ("/v1/score", "null", 422, "must be an object"),
        ("/v1/score", '{"jobs": 3}', 422, "must be a list"),
        ("/v1/jobs", '[{"id": 1, "name": "a"}, {"id": 2}]', 422, "jobs[1]: name is missing"),
        ("/v1/jobs", json.dumps([{}] * 1001), 413, "the limit is 1,000"),
        ("/v1/signatures/4000/label", '{"verdict": "REAL"}', 404, "no signature"),
        (f"/v1/signatures/{known}/label", '{"verdict": "maybe"}', 422, "must be one of"),
        (f"/v1/signatures/{known}/label", '{"verdit": "REAL"}', 422, "verdit"),
        (f"/v1/signatures/{known}/label", '{"note": "\\ud800"}', 422, "note"),
        (f"/v1/signatures/{known}/merge", '{"others": ["nothing"]}', 422, "no signature"),
        (f"/v1/corrections/{10**30}/undo", "{}", 422, "no correction"),
    ]:
        answer = client.post(path, content=body, headers={"Content-Type": "application/json"})
        assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), answer.text
    assert client.get("/v1/signatures", params={"sort": "size"}).status_code == 422
    assert client.get("/v1/signatures/nothing").status_code == 404
    assert (len(list(shop.export())), shop.corrections()) == (len(made.history()), [])


def test_metrics_health_and_openapi(shop, client):
    verdict = scored(client, made.DISK)["verdict"]
    client.get("/v1/signatures/nothing")
    lines = client.get("/metrics").text.splitlines()
    written = next(line.split()[1] for line in lines if line.startswith("failsig_model_written_timestamp_seconds"))
    assert float(written) == pytest.approx((shop.folder / "model.failsig").stat().st_mtime, abs=1)
    assert f'failsig_verdicts_total{{verdict="{verdict}"}} 1.0' in lines
    assert 'failsig_requests_total{route="/v1/signatures/{id}",status="404"} 1.0' in lines
    assert 'failsig_request_seconds_bucket{le="+Inf",route="/v1/score"} 1.0' in lines
    assert {"/v1/score", "/v1/jobs", "/v1/signatures"} <= set(client.get("/openapi.json").json()["paths"])
    assert client.get("/health").json() == {"status": "ok", "trained": True}
    (shop.folder / "store.sqlite").write_bytes(b"not a database" * 100)
    assert client.get("/health").status_code == 503


def test_the_command_serves_on_loopback_even_before_there_is_a_store():
    line = [sys.executable, "-m", "failsig", "serve", "--port", "0"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, env=os.environ | {"FAILSIG_TOKEN": ""}) as process:
        try:
            address = next(said.split()[-1] for said in process.stderr if said.startswith("Serving"))
            assert address.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                assert "0 jobs" in client.get("/").text
                assert scored(client, UNSEEN)["blocking"]
                client.post("/v1/jobs", json=record(8000, 41, UNSEEN, hour=10)).raise_for_status()
                assert scored(client, UNSEEN)["verdict"] == "BROKEN_TRUNK"
        finally:
            process.terminate()
