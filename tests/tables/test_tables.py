import openpyxl
import pytest

from insulscope.errors import UserError
from insulscope.tables import parse_number, read_table
from tests.recordings.files import saved
from tests.recordings.test_containers import save_workbook

KNOWN = ["file", "specimen"]
CELLS = [{"file": "a 1.wav", "specimen": "São"}, {"file": "b.wav", "specimen": "7"}]
PLAIN = "file,specimen\na 1.wav,São\nb.wav,7\n"


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace(",", "\t"),
        PLAIN.replace("\n", "\r"),
        "sep=;\n" + PLAIN.replace(",", ";"),
        'Fog tests, "March, bay 2, wet\n\nFile,list\n' + PLAIN,
        ' FILE , Specimen ,\n,,\n "a 1.wav" , São ,\n\n# redone\nb.wav,7,\n',
        ",file,specimen\n0,a\xa01.wav,São\n1,b.wav,7\n",
        PLAIN + "Total,\n",
        'file specimen\n"a 1.wav" São\nb.wav   7\n',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_every_style_gives_the_same_cells(tmp_path, text, encoding):
    table = read_table(saved(tmp_path, text, encoding=encoding), KNOWN)
    assert table.columns == KNOWN
    assert [row.cells for row in table.rows] == CELLS


@pytest.mark.parametrize("name", ["Ωmega µA", "変電所 7", "опора 5"])
def test_utf8_is_never_taken_for_a_code_page(tmp_path, name):
    path = tmp_path / "route.csv"
    path.write_text(f"asset,kv\n{name},20\n", encoding="utf-8")
    assert name in repr(read_table(path, ["asset"]))


def test_rows_know_their_lines(tmp_path):
    table = read_table(saved(tmp_path, 'Title\nfile,notes\n\na,"one\ntwo"\nb\nc,\n'), KNOWN)
    found = [(row.line, row.cells["notes"]) for row in table.rows]
    assert found == [(4, "one\ntwo"), (6, ""), (7, "")]


def test_a_lone_column_keeps_its_spaces(tmp_path):
    table = read_table(saved(tmp_path, "My file list\nfile\na 1.wav\n"), KNOWN)
    assert [row.cells for row in table.rows] == [{"file": "a 1.wav"}]


def test_a_workbook_keeps_the_zeros_that_it_shows(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "specimen", 7
    book.active["A2"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx", KNOWN).rows[0].cells == {"specimen": "007"}


def test_a_workbook_is_read_from_the_sheet_that_fits(tmp_path):
    rows = [["Title"], [], ["File", "Specimen"], ["a 1.wav", "São"], ["b.wav", 7]]
    table = read_table(save_workbook(tmp_path / "a.xlsx", About=[["x", "y"]], List=rows), KNOWN)
    assert [(row.line, row.cells) for row in table.rows] == [(4, CELLS[0]), (5, CELLS[1])]
    with pytest.raises(UserError, match="'A' and 'B' both fit"):
        read_table(save_workbook(tmp_path / "a.xlsx", A=rows, B=rows), KNOWN)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\n", "empty"),
        ("file,specimen, File\na,b,c\n", "line 1 has two columns named 'file'"),
        (PLAIN + "c.wav,1,5\n", "line 4 has 3 cells, but the header has 2"),
        (PLAIN + "c.wav\n", "line 4 has 1 cell"),
        (PLAIN + 'c.wav,"8\nd.wav,9\n', "line 4 has a stray quotation mark"),
    ],
)
def test_faults_are_named(tmp_path, text, said):
    with pytest.raises(UserError, match=rf"current\.csv: .*{said}"):
        read_table(saved(tmp_path, text), KNOWN)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("0,125", 0.125),
        ("\N{MINUS SIGN}12,5", -12.5),
        ("1.234", 1.234),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("384 000", 384_000),
        ("1,000,000", 1e6),
        ("1,5E-3", 0.0015),
    ],
)
def test_typed_numbers(text, number):
    assert parse_number(text, "here") == number


@pytest.mark.parametrize("text", ["", "nan", "1e999", "1_000", "1,2,3", "384,000", "5 kHz"])
def test_what_is_no_single_number_is_refused(text):
    with pytest.raises(UserError, match=r"^line 3: "):
        parse_number(text, "line 3")
