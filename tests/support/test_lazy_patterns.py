import gc
import importlib
import pkgutil
import re

import pytest

import failsig
from failsig.support.lazy_patterns import LazyPattern, regex


def test_a_pattern_is_compiled_when_it_is_first_used():
    broken = regex("(")
    with pytest.raises(re.error):
        broken.match("")
    assert regex("tea", re.IGNORECASE).findall("Tea, TEA") == ["Tea", "TEA"]


def test_every_pattern_of_the_package_compiles():
    for module in pkgutil.walk_packages(failsig.__path__, "failsig."):
        importlib.import_module(module.name)
    patterns = [own for own in gc.get_objects() if type(own) is LazyPattern and own.pattern != "("]
    assert len(patterns) > 400
    assert all(own.groups >= 0 for own in patterns)
