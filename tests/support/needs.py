"""What a test may ask for with `@pytest.mark.needs`, and what happens where that is missing."""

import pytest

from support import SHARED, programs
from support.programs import IN_CI

# No command fetches these, so their tests are skipped even in CI. docs/testing.md says what they are.
COLLECTED_DATA = {
    "field-files": SHARED / "cases/field",
    "kubespray-install": SHARED / "upstream/installs/kubespray-0.13.9.yaml",
}


def require(*names):
    """A name is a program, "shared" for upstream's files, or a key of COLLECTED_DATA."""
    for name in names:
        if name in COLLECTED_DATA and not COLLECTED_DATA[name].exists():
            pytest.skip(f"needs {name}, which cannot be fetched")
    for name in names:
        if name == "shared":
            if not (SHARED / "upstream").is_dir():
                unavailable("needs upstream's files: run .ci/fetch-test-data")
        elif name not in COLLECTED_DATA and not programs.find(name):
            unavailable(f"needs {name}: run .ci/install-tools")


def unavailable(reason):
    if IN_CI:
        pytest.fail(reason)
    pytest.skip(reason)
