from pathlib import Path

from markdown_it import MarkdownIt

from report_history import passes, record, triage_with


def detail_with(folder, tail):
    jobs = [record(n, n, pr=n, conclusion="failure", log_tail=tail.replace("N", str(n + 40))) for n in (1, 2, 3)]
    triage = triage_with(folder, jobs + passes([4], each=7))
    return triage.signature(triage.signatures()[0].id)


def test_a_ticket_has_a_real_example_the_tests_links_the_rate_and_the_owner(tmp_path):
    Path("CODEOWNERS").write_text("test_queue.py @example/queues")
    detail = detail_with(tmp_path / "store", "FAILED tests/test_queue.py::test_drain - OSError: N workers are left")
    assert detail.ticket_title == "CI failure: tests/test_queue.py::test_drain - OSError: 43 workers are left"
    for expected in (
        "- Owners: `@example/queues`",
        "[`tests/test_queue.py::test_drain`](https://github.com/example/shop/blob/HEAD/tests/test_queue.py)",
        "3 of 10 runs (30.0%), on 3 PRs; 30 CI minutes lost",
        "(https://github.com/example/shop/actions/runs/3/job/3)",
        "\n    FAILED tests/test_queue.py::test_drain - OSError: 43 workers are left",
    ):
        assert expected in detail.ticket_text
    assert "<n>" in detail.signature.title and "<n>" not in detail.ticket_text


def test_a_log_cannot_leave_its_block(tmp_path):
    tail = "ValueError: `` @everyone <b>N</b>\n```\n\r# Heading @team\n~~~\n[x](https://example.com/x)"
    tokens = MarkdownIt().parse(detail_with(tmp_path, tail).ticket_text)
    prose = [part.content for token in tokens for part in token.children or () if part.type != "code_inline"]
    assert not any(mark in text for text in prose for mark in ("@", "<", "Heading"))
    assert "@everyone" in tokens[-1].content and tokens[-1].type == "code_block"


def test_the_title_of_an_error_in_several_tests_does_not_name_one_of_them(tmp_path):
    detail = detail_with(tmp_path, "FAILED tests/test_queue.py::test_drainN - LeakError: N buffers were never released")
    assert detail.ticket_title.endswith(": LeakError: … buffers were never released (in 3 tests)")
