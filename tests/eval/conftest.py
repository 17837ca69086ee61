import pytest

from sojourn_client.cli.main import main
from sojourn_local import embedded


@pytest.fixture(scope="module")
def stack_url():
    with embedded.running() as url:
        yield url


@pytest.fixture
def sojourn(stack_url, tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, and gives its exit code, output and error output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOJOURN_URL", stack_url)

    def run(*words):
        code = main([str(word) for word in words])
        return code, *capsys.readouterr()

    return run
