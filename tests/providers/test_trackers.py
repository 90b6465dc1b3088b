import pytest

from failsig import FailsigError, Settings
from failsig.providers import connect
from standin_github import sha_of
from standin_server import HANG_UP


@pytest.fixture(params=["github", "gitlab"])
def service(request):
    return request.param, request.getfixturevalue(request.param)


@pytest.fixture
def tracker(service):
    with connect(service[0], "octo/app", Settings()) as provider:
        yield provider.tracker(to_write=True)


def test_an_issue_is_opened_edited_closed_and_reopened(tracker):
    tracker.open_issue("Another", "", ["bug"])
    number = tracker.open_issue("Flaky", "first", ["failsig", "ci"]).number
    tracker.edit_issue(number, open=False)
    [closed] = tracker.issues("failsig")
    assert (closed.open, closed.body, closed.labels) == (False, "first", ("failsig", "ci")) and closed.closed_at
    tracker.edit_issue(number, body="second", open=True)
    assert tracker.issues("failsig") == [closed._replace(body="second", open=True, closed_at=None)]


def test_a_lost_answer_does_not_double_an_issue(tracker, service):
    server = service[1]
    server.fail("POST .*/issues", lambda request: server.answer(request) and HANG_UP)
    with pytest.raises(FailsigError):
        tracker.open_issue("Flaky", "", ["failsig"])
    assert len(server.issues) == 1


def test_the_pull_requests_between_two_commits(tracker, service):
    for name, number in (("good", 1), ("a", 2), ("b", 2), ("bad", 3), ("later", 4)):
        service[1].add_merged(sha_of(name), number, f"Change {number}")
    between = tracker.pull_requests_between(sha_of("good"), sha_of("bad"))
    assert [(change.number, change.title) for change in between] == [(2, "Change 2"), (3, "Change 3")]
