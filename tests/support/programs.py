"""Programs from outside Python that tests run for real."""

import os
import shutil

import pytest


def require(program, debian_package):
    """The program's path. Without it the test skips, except in CI, where a skip would hide it."""
    if path := shutil.which(program):
        return path
    reason = f"{program} is missing. On Debian or Ubuntu: apt-get install {debian_package}"
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
