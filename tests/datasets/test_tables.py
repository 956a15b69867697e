import zipfile

import openpyxl
import pytest

from facebench.datasets.labelling.tables import read_table
from facebench.errors import InputError

CLEAN = "path,subject,gender\nJoão 1.png,007,male\nb.png,NA,female\n"
ROWS = [line.split(",") for line in CLEAN.splitlines()]
SAVED = {
    **{name: CLEAN.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")},
    **{repr(mark): CLEAN.replace(",", mark) for mark in (";", "\t", "|", ", ", " ; ")},
    **{repr(end): CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n", ",,\n", "\n,,\n")},
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": "Faces, 2024\nSubject,,\n\n" + CLEAN,
    "title with commas": "Faces, people, labels\n" + CLEAN.replace(",", ";"),
    "comments": "# labels\n" + CLEAN + "# the end\n",
    "headers": CLEAN.replace("path,subject,gender", "File Name, SUBJECT,Gender "),
    "unfamiliar file header": CLEAN.replace("path", "Datei"),
    "fenced": f"```csv\n{CLEAN}```\n",
    "units and totals": CLEAN.replace("gender\n", "gender\n,(id),-\n") + "Total,2,\n",
    "quoted": "\n".join(",".join(f'"{cell}"' for cell in row) for row in ROWS),
    "pandas index": ",path,subject,gender\n0,João 1.png,007,male\n1,b.png,NA,female\n",
    "R row numbers": "path,subject,gender\n1,João 1.png,007,male\n2,b.png,NA,female\n",
    "header again": CLEAN.replace("b.png", "path,subject,gender\nb.png"),
}


def cells(table):
    return [list(table.columns), *table.to_numpy().tolist()]


@pytest.mark.parametrize("way", SAVED)
def test_however_it_was_saved(way, put):
    assert cells(read_table(put("t.csv", SAVED[way]))) == ROWS


def test_excel_cells_read_as_they_are_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "on the study"])
    sheet = book.create_sheet()
    for row in (
        ["Study"],
        [],
        [None, "Path", "Subject", "Gender "],
        [None, "João 1.png", 7.0, "male"],
        [],
        [None, *ROWS[2]],
    ):
        sheet.append(row)
    sheet["C4"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx")
    assert cells(table) == ROWS
    assert table.index.tolist() == [4, 6]


@pytest.mark.parametrize(
    "text", ["s1/1.pgm;0\ns2/1.pgm;1\n", "s1/1.pgm 0\ns2/1.pgm 1\n", "s1/1,0\ns2/1,1"]
)
def test_no_header(text, put):
    table = read_table(put("t.txt", text), ("path", "subject"))
    assert table["subject"].tolist() == ["0", "1"]


def test_one_column_of_names_with_spaces(put):
    assert cells(read_table(put("t.csv", "File name\na 1.png\nb 2.png"))) == [
        ["path"],
        ["a 1.png"],
        ["b 2.png"],
    ]


def test_text_stays_text_and_our_own_escape_is_undone(put):
    table = read_table(put("t.csv", "path,label\n'=a.png,=1+1\n'-b.png,<b>\n'c.png,1e3\n"))
    assert cells(table)[1:] == [["=a.png", "=1+1"], ["-b.png", "<b>"], ["'c.png", "1e3"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("path,gender\n", "no rows"),
        ("path,gender\na.png,male\nb,c.png,male\nd.png,male", "line 3: 3 cells"),
        ('path,gender\na.png,"male\nb.png,male\n', "line 2: a quote"),
        ('path,gender\na.png,"male\nb.png,male\nc.png,"male\nd.png,male', "line 2: a quote"),
        ("path,Gender,gender\na.png,m,f\n", "two columns"),
        ("a.png,m,1\nb.png,f,2\n", "names the columns"),
        (b"\xd0\xcf\x11\xe0" + bytes(50), "Save it as .xlsx"),
        (b"PK\3\4" + bytes(50), "damaged or locked"),
    ],
)
def test_ambiguous_or_broken_tables(content, message, put):
    with pytest.raises(InputError, match=rf"t\.csv.*{message}"):
        read_table(put("t.csv", content))


ATTRIBUTES = [["path", "male", "young"], ["a.jpg", "1", "-1"], ["b.jpg", "1", "1"]]
RECORDS = [
    '{"file_name": "a.jpg", "male": 1, "young": -1}',
    '{"young": 1, "male": 1, "file_name": "b.jpg"}',
]
PUBLISHED = {
    "runs of spaces": "file   male young\n a.jpg    1  -1 \nb.jpg 1   1\n",
    "a count and no heading": "2\nMale Young \na.jpg  1 -1\nb.jpg  1  1\n",
    "tabs and no heading": "Male\tYoung\na.jpg\t1\t-1\nb.jpg\t1\t1\n",
    "an empty heading": ",Male,Young\na.jpg,1,-1\nb.jpg,1,1\n",
    "a commented header": "# Attributes, 2009\n#\tfile\tmale\tyoung\na.jpg\t1\t-1\nb.jpg\t1\t1\n",
    "codes above": "S001,S002,S003\nDatei,Male,Young\na.jpg,1,-1\nb.jpg,1,1\n",
    "codes below": "Datei,Male,Young\nS001,S002,S003\na.jpg,1,-1\nb.jpg,1,1\n",
    "JSON Lines": "\r\n\r\n".join(RECORDS),
    "a JSON array": "[\n" + ",\n".join(RECORDS) + "\n]",
    "a wrapped array": '{"version": 2, "images": [' + ",".join(RECORDS) + "]}",
    "records by file": '{"a.jpg": {"male": 1, "young": -1}, "b.jpg": {"male": 1, "young": 1}}',
}


@pytest.mark.parametrize("way", PUBLISHED)
def test_however_it_was_published(way, put):
    table = read_table(put("t.txt", PUBLISHED[way]), None)
    assert sorted(table) == sorted(ATTRIBUTES[0])
    assert cells(table[ATTRIBUTES[0]]) == ATTRIBUTES


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a.jpg 7\nb.jpg 8", [["path", "ids"], ["a.jpg", "7"], ["b.jpg", "8"]]),
        ("2\na.jpg 7\nb.jpg 8", [["path", "ids"], ["a.jpg", "7"], ["b.jpg", "8"]]),
        ("7 a.jpg\n8 b.jpg", [["ids", "path"], ["7", "a.jpg"], ["8", "b.jpg"]]),
        ("A B.jpg 7\nC D.jpg 8", [["path", "ids"], ["A B.jpg", "7"], ["C D.jpg", "8"]]),
        ("A B.jpg\nC D.jpg", [["path"], ["A B.jpg"], ["C D.jpg"]]),
        ("2\na.jpg\nb.jpg", [["path"], ["a.jpg"], ["b.jpg"]]),
        ("001 7\n002 8", [["id", "ids"], ["001", "7"], ["002", "8"]]),
        ("ann f\nbo m\ncy f", [["id", "ids"], ["ann", "f"], ["bo", "m"], ["cy", "f"]]),
        ("sad\nglad\nsad", [["ids"], ["sad"], ["glad"], ["sad"]]),
        (
            "a.jpg 1,2 x\nb.jpg 3,4 y",
            [["path", "ids_1", "ids_2"], ["a.jpg", "1,2", "x"], ["b.jpg", "3,4", "y"]],
        ),
    ],
)
def test_a_list_with_no_header_is_named_after_its_file(text, expected, put):
    assert cells(read_table(put("IDs.txt", text), None)) == expected


def test_json_values_stay_as_they_were_written(put):
    lines = (
        '{"file": "a.jpg", "id": "007", "face": {"age": 1.50, "tags": ["x"]}, "ok": true}\n'
        '{"file": "b.jpg", "id": 12345678901234567890, "face": {"age": NaN}, "ok": null}\n'
    )
    assert cells(read_table(put("t.jsonl", lines))) == [
        ["path", "id", "face_age", "face_tags", "ok"],
        ["a.jpg", "007", "1.50", "x", "true"],
        ["b.jpg", "12345678901234567890", "", "", ""],
    ]


@pytest.mark.parametrize(
    ("header", "rows", "added"),
    [
        ("glasses,sad,glad,mad", ["1,1,0,0", "1,0,1,0", "0,0,0,1"], {"class": "sad glad mad"}),
        ("sad,glad,none", ["1.0,0.0,0.0", "0.0,1.000e+00,0.0"], {"class": "sad glad"}),
        (
            "mood_very_sad,sex_f,mood_glad,sex_m",
            ["True,1,False,0", "False,1,True,0", "False,0,True,1"],
            {"mood": "very_sad glad glad", "sex": "f f m"},
        ),
        ("sad,glad", ["1,0", "0,1", "1,1"], {}),
        ("sad,glad", ["1,0", "0,1", "0,0"], {}),
        ("sex,sex_f,sex_m", ["w,1,0", "m,0,1"], {}),
    ],
)
def test_one_hot_columns_add_their_class(header, rows, added, put):
    path = put("t.csv", f"file,{header}\n" + "".join(f"{n}.png,{r}\n" for n, r in enumerate(rows)))
    table, plain = read_table(path), read_table(path, plain=True)
    assert table[plain.columns].equals(plain)
    assert {name: " ".join(table[name]) for name in table if name not in plain} == added


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row.split(","))
    book.save(path)
    return path


NORMS = ["Model,Sex,Age", "XF-1,F,20", "XM-2,M,31", "XF-3,F,25", "XM-4,M,20"]


@pytest.mark.parametrize(
    "before",
    [
        ["Variable,Meaning", "S001,the model"],
        ["Column,Meaning", "Subject,who it is", "Sex,as stated", "Age,in years", *["x,y"] * 9],
        ["Read me", "These norms were gathered over two years.", "a,b,c,d"],
    ],
)
def test_the_sheet_and_its_header_are_found_with_no_familiar_word(before, tmp_path, put, faces):
    path = workbook(tmp_path / "t.xlsx", about=before, norms=["Norms", "", "S1,S2,S3", *NORMS])
    assert cells(read_table(path, None)) == [
        row.split(",") for row in ["model,sex,age", *NORMS[1:]]
    ]
    for level, row in enumerate(NORMS[1:]):
        put(f"data/{row[:4]}/1.png", level)
    found = faces("sex", path="data", table="t.xlsx", subject="Model")
    assert found.table["subject"].tolist() == ["XF-1", "XF-3", "XM-2", "XM-4"]
    assert "".join(found.table["sex"]) == "FFMM"


def test_sheets_for_each_side_are_stacked_and_a_draft_is_not(tmp_path, put, faces):
    put("train/1.png", 1), put("test/1.png", 2)
    train, test = ["file,sex", "1.png,f"], ["file,sex", "1.png,m"]
    workbook(tmp_path / "t.xlsx", train=train, test=test, draft=test)
    assert read_table(tmp_path / "t.xlsx")["table"].tolist() == ["train", "test"]
    for keys in ({}, {"path": "."}):
        found = faces("sex", table="t.xlsx", **keys)
        assert "Not read: draft" in found.about.notes[0]
        table = found.table[["path", "sex", "table"]]
        assert cells(table)[1:] == [["test/1.png", "m", "test"], ["train/1.png", "f", "train"]]


def test_labels_on_a_later_sheet_keep_the_people_of_the_first(tmp_path, put, faces):
    put("a.png", 1), put("b.png", 2)
    people, labels = ["file,person", "a.png,x", "b.png,y"], ["file,sex", "b.png,m", "a.png,f"]
    workbook(tmp_path / "t.xlsx", people=people, labels=labels)
    assert cells(faces("sex", table="t.xlsx").table[["subject", "sex"]])[1:] == [[*"xf"], [*"ym"]]


def test_an_open_document_sheet(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, r))}</table:table-row>" for r in ROWS
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{rows}</table:table>')
    assert cells(read_table(tmp_path / "t.ods")) == ROWS


@pytest.mark.parametrize(
    ("value", "encoding"),
    [
        *((value, "utf-8") for value in ("\u041c", "Ж", "✓", "≥40", "45°")),
        *(("Ж", encoding) for encoding in ("utf-8-sig", "utf-16", "utf-32")),
        *(("45°", encoding) for encoding in ("cp1252", "utf-16-le")),
    ],
)
def test_short_labels_keep_their_letters(value, encoding, put):
    table = read_table(put("t.csv", f"path,label\na.png,{value}\n".encode(encoding)))
    assert table["label"].tolist() == [value]


def test_utf_8_with_rows_added_in_a_code_page_is_refused(put):
    data = "subject,path\nJosé,a.png\n".encode("utf-8-sig") + "José,b.png\n".encode("cp1252")
    with pytest.raises(InputError, match="only part of it is UTF-8"):
        read_table(put("t.csv", data))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", 7, "not a text file"),
        ("t.txt", bytes(range(256)), "not a text file"),
        (
            "t.txt",
            "Faces\nThese are the faces of our study.\nPlease cite the paper.",
            "not a table",
        ),
        ("t.json", '{"version": 2, "classes": ["a", "b"]}', "not a table"),
        ("t.json", "[" * 100_000, "not a table"),
        ("t.jsonl", '{"a": 1}\n{"a": 2}\n{"a": 3', "line 3: not valid JSON"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_files_that_are_no_table(name, content, message, put):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_table(put(name, content), None)
