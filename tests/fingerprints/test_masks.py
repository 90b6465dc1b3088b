import re

import pytest

from failsig.fingerprints import fingerprint_of, masks, tail_summary
from failsig.support.lazy_patterns import LazyPattern

NEVER = re.compile("(?!)()")
# Each pattern outside the list of masks, with a message or a test's name that needs it.
MESSAGES = {
    "_URL": ("cannot reach https://example.com/a/b?c=d", "cannot reach <url>"),
    "_NOT_FOUND": ("404 Not Found: https://example.com/a/kit.whl", "404 Not Found: <url>/kit.whl"),
    "_PATH": (r"cannot open D:\a\web\vocab.json", "cannot open <path>/vocab.json"),
    "_COMMON_FILE": ("cannot open /src/billing/index.ts", "cannot open <path>/billing/index.ts"),
    "_LEAD_IN": ("Caused by: IOException: closed", "IOException: closed"),
    "_MACHINE": ("The runner hercules has gone", "The runner <id> has gone"),
    "_POSITION": ("box.ts(14,7): no size", "box.ts:<n>: no size"),
    "_NUMBER_LIST": ("shape [2, 3, 4]", "shape [<n>]"),
}
TESTS = {
    "_NOT_THE_NAME": ("test_conv2d[float16]", "test_conv2d"),
    "_WORKSPACE": ("/home/ci/work/test_io.py::test_read", "test_io.py::test_read"),
}
PARAMETERS = {
    "_PARAMETERS": ("test_conv2d[float16]", "[float16]"),
    "_DRAWN_BY_CHANCE": ("test_sum[2-90410]", "[2-<id>]"),
}


@pytest.mark.parametrize("own", masks.MASKS, ids=lambda own: own.example)
def test_each_mask_is_the_one_that_catches_its_example(own):
    match = masks._VOLATILE.search(own.example)
    assert masks.MASKS[match.lastindex - 1] is own
    assert masks.mask(own.example) == own.example.replace(match[0], own.placeholder or match[0])


@pytest.mark.parametrize(
    "name", sorted({n for n, own in vars(masks).items() if isinstance(own, LazyPattern)} - {"_NUMBER"})
)
def test_each_other_pattern_has_an_example_that_needs_it(name, monkeypatch):
    if name == "PLACEHOLDER":
        assert all(masks.PLACEHOLDER.fullmatch(own.placeholder) for own in masks.MASKS if own.placeholder)
        return
    function = (
        masks.mask_test.__wrapped__
        if name in TESTS
        else masks.parameters_of
        if name in PARAMETERS
        else masks.mask.__wrapped__
    )
    text, masked = (MESSAGES | TESTS | PARAMETERS | {"_VOLATILE": ("after 3 tries", "after <n> tries")})[name]
    assert function(text) == masked
    monkeypatch.setattr(masks, name, NEVER)
    assert function(text) != masked


@pytest.mark.parametrize(
    ("test", "parameters"),
    [("maps (404)", " (404)"), ("TestTable/#02", "#02"), ("test_big[5000000]", "[5000000]"), ("a.Cart.adds()", "")],
)
def test_a_row_or_a_size_is_a_parameter(test, parameters):
    assert masks.parameters_of(test) == parameters


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("No space left on device: '/tmp/a/x.bin'", "No space left on device: '/var/cache/y.whl'"),
        ("failed to download 'serde': Timeout was reached", "failed to download 'rand': Timeout was reached"),
    ],
)
def test_an_outside_fault_is_one_cause_whatever_it_hit(first, second):
    assert fingerprint_of("", first, "a.example.com").cause == fingerprint_of("", second, "b.example.com").cause


def test_a_tail_starts_at_the_failure_and_leaves_out_library_frames():
    frames = "\tat org.junit.Assert.fail(Assert.java:89)\n\tat com.example.Till.close(Till.java:41)"
    summary = tail_summary(f"opened till 7\nIOException: jammed\n{frames}", "IOException: jammed")
    assert summary.splitlines() == ["IOException: jammed", "at com.example.Till.close", "opened till <n>"]
