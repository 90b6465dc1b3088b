"""The list of runners."""

from failsig.runners import (
    bazel,
    cargo,
    ctest,
    dotnet,
    ginkgo,
    go,
    gradle,
    gtest,
    jest,
    maven,
    numbered,
    others,
    playwright,
    pytest,
    tap,
    unittest,
    vitest,
    xctest,
)
from failsig.runners.console import Console

# Where two know a line, the earlier one has it.
MODULES = (
    pytest,
    unittest,
    maven,
    gradle,
    go,
    ginkgo,
    vitest,
    jest,
    playwright,
    numbered,
    gtest,
    ctest,
    bazel,
    xctest,
    tap,
    cargo,
    dotnet,
)
FALLBACK = others
"""Its patterns are loose, so every other parser comes first."""
CONSOLES = [value for module in (*MODULES, FALLBACK) for value in vars(module).values() if isinstance(value, Console)]
