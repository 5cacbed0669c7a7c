import signal

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _own_state_folder(tmp_path_factory):
    """The key that signs checkpoints stays out of the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def _one_job_by_default(monkeypatch):
    """Commands stay in this process, where a test's patches reach them, unless given --jobs."""
    monkeypatch.setattr("handful.cli.studying.MOST_JOBS", 1)


@pytest.fixture(autouse=True, scope="session")
def _hearing_ctrl_c():
    """A background job starts with Ctrl-C ignored, and some tests press it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
