from pathlib import Path

import pytest

from sojourn_client import Client, Refused
from sojourn_client.cli.main import main


@pytest.fixture
def files(sojourn):
    Path("in").mkdir()
    Path("in/towns.csv").write_bytes("Győr\t1,250\nVác\t2".encode("cp1250"))
    Path("lines.csv").write_text("id,n\n1,1\n1,2")
    return ["in/towns.csv", "lines.csv"]


def test_the_command_asks_in_its_own_flags_and_takes_each_for_one_file(files, capsys):
    command = ["sandbox", "new", *files]
    for answer in [
        "--encoding towns.csv=windows-1250",
        "--header towns.csv=0",
        "--decimal towns.csv=,",
        "--keys lines=n",
    ]:
        assert main(command) == 2
        assert answer in capsys.readouterr().err
        command += answer.split()
    command += ["--last-row", "lines.csv=2", "--text-columns", "lines.csv=id"]
    assert main([*command, "--keys", "in/towns.csv=column_1", "--separator", "towns.csv=tab"]) == 0
    output = " ".join(capsys.readouterr().out.split())
    assert "towns 2 column_1 lines 1 n towns.csv: windows-1250, separated by '\\t', no header." in output
    assert "Numbers: n. Rows left out: 3." in output


def test_the_client_raises_the_question_and_sends_the_answers(files):
    with Client() as client:
        with pytest.raises(Refused) as caught:
            client.create_sandbox(files=files)
        assert (caught.value.question["about"], caught.value.question["option"]) == ("towns.csv", "encoding")
        answers = {"encoding": "windows-1250", "header": 0, "decimal": ","}
        sandbox = client.create_sandbox(files=files, file_options={"lines.csv": {"keys": ["id", "n"]}}, **answers)
        assert sandbox.records("towns")[1] == {"column_1": "Győr", "column_2": 1.25}
        assert list(sandbox.records("lines")) == ["1|1", "1|2"]
