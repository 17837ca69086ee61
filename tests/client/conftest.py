import pytest

from sojourn_client.cli.main import main


@pytest.fixture
def sojourn(server, tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, and gives its exit code, output and error output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOJOURN_URL", server.url)

    def run(*words):
        code = main([str(word) for word in words])
        return code, *capsys.readouterr()

    return run
