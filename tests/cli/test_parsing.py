import re

import pytest

from cptool.cli.app import COMMANDS


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "t.csv").write_text("u,i,value\na,x,1\na,y,-1\nb,x,-.5\nb,y,ERR\n")
    return path


@pytest.mark.parametrize(
    "line",
    [
        "FILE --missing -1 --missing -.5 --missing ERR",
        "FILE --missing -1 -.5 ERR",
        "--missing ERR -1 -.5 FILE",
        "--missing=ERR -1 --sep , --sep , --missing -.5 -- FILE",
    ],
)
def test_every_missing_code_counts(cli, table, line):
    done = cli("info", *(table if word == "FILE" else word for word in line.split()))
    assert re.search(r"missing +3", done.out)


@pytest.mark.parametrize(
    "command", sorted(set(COMMANDS) - {"explain", "export", "forecast", "forget", "plot"})
)
def test_no_command_drops_one_of_two_values(cli, command):
    done = cli(command, "--data-dir", "a", "--data-dir=b")
    assert (done.code, done.err) == (
        1,
        "Error: --data-dir a and --data-dir b cannot both hold; give one\n",
    )


@pytest.mark.parametrize("line", ["--header --no-header", "--sheet a --array b"])
def test_two_names_of_one_option_cannot_disagree(cli, table, line):
    assert "cannot both hold" in cli("info", table, *line.split()).err
