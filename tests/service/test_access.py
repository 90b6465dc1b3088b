import hashlib
import hmac
import json
from contextlib import contextmanager
from urllib.parse import urlencode, urlsplit

import httpx
import pytest

import report_history as made
import standin_github
from failsig import FailsigError, InputError
from failsig.service.access import Access
from report_history import record, signature_of

TOKEN = "a-token-for-these-tests"
SECRET = "It's a Secret to Everybody"
JSON = {"Content-Type": "application/json"}
EVENT = {
    "action": "completed",
    "repository": {"full_name": "example/shop"},
    "workflow_job": {"id": 9000, "run_id": 9, "name": "unit", "conclusion": "failure", "head_branch": "main"},
}


@pytest.fixture
def shop(tmp_path):
    return made.trained_shop(tmp_path / "store")


@contextmanager
def client_of(triage, **access):
    with made.serving(triage, **access) as address, httpx.Client(base_url=address, trust_env=False) as client:
        yield client


def deliver(client, body, event="workflow_job", secret=SECRET):
    signature = "sha256=" + hmac.new(secret.encode(), body.encode(), hashlib.sha256).hexdigest()
    headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": signature}
    return client.post("/v1/webhooks/github", content=body, headers=headers)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "ci.example.com"])
def test_only_loopback_is_allowed_without_a_token(host):
    with pytest.raises(InputError, match="FAILSIG_TOKEN"):
        Access().check_address(host)
    Access(TOKEN).check_address(host)


def test_a_short_token_is_refused():
    with pytest.raises(InputError, match="at least 16"):
        Access("secret")


def test_a_port_in_use_is_told_in_words(shop):
    from failsig.service.server import listen

    with made.serving(shop) as address, pytest.raises(FailsigError, match="cannot listen"):
        listen("127.0.0.1", urlsplit(address).port, Access())


def test_with_a_token_everything_but_health_needs_it(shop):
    with client_of(shop, token=TOKEN) as client:
        for path in ("/", "/page/data", "/metrics", "/openapi.json", "/v1/signatures", "/v1/tests", "/v1/trunk"):
            for wrong in ("", "Bearer wrong", "Basic !", f"Digest {TOKEN}", b"Bearer \xe9"):
                assert client.get(path, headers={"Authorization": wrong}).status_code == 401
            assert client.get(path, headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
        assert client.post("/v1/jobs", json=[]).status_code == 401
        assert client.get("/health").status_code == 200
        label = f"/v1/signatures/{signature_of(shop, made.NEW).id}/label"
        assert client.post(label, json={"note": "mine"}, auth=("ada", TOKEN)).json()["author"] == "ada"
        assert client.get("/openapi.json", auth=("", TOKEN)).json()["security"] == [{"token": []}]


def test_other_sites_cannot_drive_it(shop):
    label = f"/v1/signatures/{signature_of(shop, made.NEW).id}/label"
    with client_of(shop) as client:
        for headers, status in [
            (JSON | {"Origin": "https://other.example"}, 403),
            (JSON | {"Origin": "null"}, 403),
            (JSON | {"Sec-Fetch-Site": "same-site"}, 403),
            (JSON | {"Host": "rebound.example", "Sec-Fetch-Site": "same-origin"}, 403),
            ({"Content-Type": "text/plain"}, 415),
            ({}, 415),
        ]:
            assert client.post(label, content='{"verdict": "FLAKY"}', headers=headers).status_code == status
        assert client.get("/", headers={"Host": "rebound.example"}).status_code == 403
        preflight = {"Origin": "https://other.example", "Access-Control-Request-Method": "POST"}
        assert "access-control-allow-origin" not in client.options(label, headers=preflight).headers
        assert "frame-ancestors 'none'" in client.get("/").headers["content-security-policy"]
    assert shop.corrections() == []


def test_a_log_path_is_never_opened(shop, tmp_path):
    (tmp_path / "private.log").write_text("ValueError: the private marmalade recipe\n")
    job = record(9000, 41, pr=9000, conclusion="failure", log_path=str(tmp_path / "private.log"))
    with client_of(shop) as client:
        answer = client.post("/v1/score", json=job)
        assert "log_path" in client.post("/v1/jobs", json=job).json()["warnings"][0]
    assert "marmalade" not in answer.text + json.dumps(list(shop.export()))
    assert answer.json()["blocking"]


def test_a_body_over_the_limit_is_refused_with_or_without_its_length(shop):
    with client_of(shop) as client:
        for path in ("/v1/score", "/v1/signatures/any/label"):
            for body in (b" " * 10_000_001, iter([b" " * 1_000_000] * 11)):
                answer = client.post(path, content=body, headers=JSON)
                assert (answer.status_code, "10,000,000 bytes" in answer.text) == (413, True)


def test_githubs_own_example_signature_is_accepted():
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert Access(webhook_secret=SECRET).is_signed(b"Hello, World!", signature)


def test_the_webhook_stores_a_completed_job_once(shop):
    with client_of(shop, token=TOKEN, webhook_secret=SECRET) as client:
        assert deliver(client, json.dumps(EVENT), secret="wrong").status_code == 401
        assert "ignored" in deliver(client, "{}", event="ping").json()
        assert "ignored" in deliver(client, json.dumps(EVENT | {"action": "queued"})).json()
        for broken in ("[]", "payload=", '{"action": "completed"}'):
            assert deliver(client, broken).status_code == 422
        bodies = (json.dumps(EVENT), json.dumps(EVENT), urlencode({"payload": json.dumps(EVENT)}))
        answers = [deliver(client, body).json() for body in bodies]
    assert [(answer["new"], answer["updated"]) for answer in answers] == [(1, 0), (0, 0), (0, 0)]
    assert [(job["repo"], job["conclusion"]) for job in shop.export() if job["id"] == 9000] == [
        ("example/shop", "failure")
    ]


@pytest.fixture
def github(monkeypatch):
    monkeypatch.setattr("failsig.service.job_routes._WAIT_SECONDS", (0, 0))
    with standin_github.GitHubStandIn() as server:
        monkeypatch.setenv("GITHUB_API_URL", server.url)
        monkeypatch.setenv("GITHUB_TOKEN", standin_github.TOKEN)
        yield server


def stored_after_delivery(shop, github, error, run=(), **changes):
    """The service finishes its downloads before it stops."""
    run = github.add_run("a commit", {"unit": error}, **dict(run))
    job = github.jobs[run["id"]][0] | changes
    with client_of(shop, webhook_secret=SECRET) as client:
        deliver(client, json.dumps(EVENT | {"repository": run["repository"], "workflow_job": job})).raise_for_status()
    return next(record for record in shop.export() if (record.get("repo"), record["id"]) == (github.repo, job["id"]))


def test_the_log_comes_from_the_configured_api_whatever_the_event_says(shop, github):
    with standin_github.GitHubStandIn() as other:
        addresses = dict.fromkeys(("url", "run_url", "html_url", "check_run_url", "logUrl"), f"{other.url}/repos/a/b")
        stored = stored_after_delivery(shop, github, "KeyError: 'scone'", **addresses)
    assert (stored["failures"][0]["text"], other.requests) == ("KeyError: 'scone'", [])


def test_a_job_is_trunks_only_once_its_run_shows_that(shop, github):
    fork = {"id": 7, "full_name": "stranger/shop"}
    for run in ({"head_repository": fork, "event": "pull_request"}, {"event": "workflow_run"}):
        stored_after_delivery(shop, github, "success", run, head_branch="main")
    stored_after_delivery(shop, github, "success", head_branch="main", id=404)
    assert shop.trunk(repo=github.repo).state == "unknown"
    stored_after_delivery(shop, github, "success", head_branch="main")
    assert shop.trunk(repo=github.repo).state == "green"


def test_nothing_is_fetched_for_a_passed_job_off_trunk_or_without_a_token(shop, github, monkeypatch):
    stored_after_delivery(shop, github, "success", head_branch="topic")
    monkeypatch.delenv("GITHUB_TOKEN")
    stored_after_delivery(shop, github, "KeyError: 'scone'")
    assert github.requests == []


def test_a_job_whose_log_cannot_be_had_is_still_stored(shop, github, caplog):
    assert stored_after_delivery(shop, github, "KeyError: 'scone'", id=404)["conclusion"] == "failure"
    assert "Job 404 is stored without its log" in caplog.text


def test_the_webhook_is_off_without_a_secret(shop):
    with client_of(shop) as client:
        assert deliver(client, json.dumps(EVENT), secret="").status_code == 403
