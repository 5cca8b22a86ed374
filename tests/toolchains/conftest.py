import pytest


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Each test has its own folder and caches, and searches quickly."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SATURATE_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "triton"))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")
    monkeypatch.setenv("SATURATE_EFFORT", "fast")
