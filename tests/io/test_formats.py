"""The same three ratings, saved in every way that people save them."""

import json
import zipfile
from compression import bz2, gzip, lzma, zstd
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from foldin.core.errors import InvalidInput

HEADER = "user_id,item_id,rating,timestamp\n"
BODY = "Zoë,007,4.5,1700000000\nZoë,12,3,1700000060\nbob,007,0.5,1700000120\n"
CLEAN = HEADER + BODY
ROWS = [
    ("Zoë", "007", None, 4.5, "2023-11-14T22:13:20Z"),
    ("Zoë", "12", None, 3, "2023-11-14T22:14:20Z"),
    ("bob", "007", None, 0.5, "2023-11-14T22:15:20Z"),
]
NAMES = HEADER.strip().split(",")
TYPED = [[user, item, rating, datetime.fromisoformat(at)] for user, item, _, rating, at in ROWS]


def rewritten(change):
    return "".join(change(line.split(",")) + "\n" for line in CLEAN.splitlines())


TEXTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "colons": CLEAN.replace(",", "::"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": rewritten(lambda cells: "".join(f"{cell:>12}" for cell in cells)),
    "padded": CLEAN.replace(",", " , "),
    "quoted": rewritten(lambda cells: ",".join(f'"{cell}"' for cell in cells)),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "no header": BODY,
    "no header, colons": BODY.replace(",", "::"),
    "no header, spaces": BODY.replace(",", " "),
    "no header, decimal commas": BODY.replace(",", ";").replace(".", ","),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("4.5", '"4,5"').replace("0.5", '"0,5"'),
    "title": "Ratings by user, and item\nExported on 3 May\n\n" + CLEAN,
    "title as wide as the table": "Ratings,,,\n,,,\n" + CLEAN,
    "spreadsheet hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "no last line end": CLEAN.strip(),
    "header repeated": CLEAN.replace("bob", HEADER + "bob"),
    "other names": "Customer ID,MOVIEID,Stars,Rated At\n" + BODY,
    "RecBole": "user_id:token,item_id:token,rating:float,timestamp:float\n" + BODY,
    "other order": rewritten(lambda cells: ",".join(reversed(cells))),
    "data frame index": "," + HEADER + "".join(f"0,{line}\n" for line in BODY.splitlines()),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
}


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_delimited_text_reads_as_the_clean_file(read, text):
    assert read(text) == ROWS


@pytest.mark.parametrize(
    ("suffix", "packer"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma), ("zst", zstd)]
)
def test_compressed_files_are_unpacked(read, write, suffix, packer):
    assert read(write(packer.compress(CLEAN.encode()), f"a [1]*.csv.{suffix}")) == ROWS


def test_a_zstd_file_may_hold_any_format_and_several_frames(read, write, tmp_path):
    frames = zstd.compress(HEADER.encode()) + zstd.compress(BODY.encode())
    assert read(write(frames, "a.csv.zst")) == ROWS
    objects = [dict(zip(NAMES, row, strict=True)) for row in TYPED]
    lines = "\n".join(json.dumps(each, default=str) for each in objects)
    assert read(write(zstd.compress(lines.encode()), "a.jsonl.zst")) == ROWS
    pq.write_table(pa.Table.from_pylist(objects), tmp_path / "plain")
    assert read(write(zstd.compress((tmp_path / "plain").read_bytes()), "a.parquet.zst")) == ROWS


def test_a_zstd_file_that_is_cut_off_anywhere_is_refused(read, write):
    packed = zstd.compress(CLEAN.encode())
    for length in range(1, len(packed)):
        with pytest.raises(InvalidInput, match=r"a.csv.zst cannot be read: Compressed file ended"):
            read(write(packed[:length], "a.csv.zst"), skip_bad_rows=True)


def test_a_zstd_file_that_fails_its_checksum_is_refused(read, write):
    packed = zstd.compress(CLEAN.encode(), options={zstd.CompressionParameter.checksum_flag: 1})
    with pytest.raises(InvalidInput, match=r"a.csv.zst cannot be read: .*checksum"):
        read(write(packed[:-1] + bytes([packed[-1] ^ 1]), "a.csv.zst"))


def test_an_archive_must_hold_one_file_besides_hidden_ones(read, tmp_path):
    path = tmp_path / "ratings.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("__MACOSX/._ratings.csv", b"\0\5")
        archive.writestr("data/ratings.csv", CLEAN)
    assert read(path) == ROWS
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("data/movies.csv", "")
    with pytest.raises(InvalidInput, match=r"holds data/ratings.csv, data/movies.csv"):
        read(path)


@pytest.mark.parametrize("name", ["lines.jsonl", "lines.json", "array.json"])
def test_json_is_read_as_lines_or_as_an_array(read, write, name):
    objects = [json.dumps(dict(zip(NAMES, row, strict=True)), default=str) for row in TYPED]
    text = f"[{','.join(objects)}]" if name == "array.json" else "\n\n".join(objects)
    assert read(write(text, name)) == ROWS


def test_parquet_keeps_its_types(read, tmp_path):
    table = pa.Table.from_pylist([dict(zip(NAMES, row, strict=True)) for row in TYPED])
    pq.write_table(table, tmp_path / "ratings.parquet")
    assert read(tmp_path / "ratings.parquet") == ROWS


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        options = {"default_date_format": "dd/mm/yyyy hh:mm", "remove_timezone": True}
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", options) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
        return tmp_path / "book.xlsx"

    return workbook


def test_a_workbook_is_read_past_its_notes_and_title(read, workbook):
    assert read(workbook(Notes=[["Read me"]], Empty=[], Data=[["May"], [], NAMES, *TYPED])) == ROWS


def test_a_workbooks_numeric_ids_keep_their_digits(read, workbook):
    rows = [NAMES, [17850.0, 123456789012345, 4, datetime(2011, 2, 1, tzinfo=UTC)]]
    assert read(workbook(Data=rows)) == [
        ("17850", "123456789012345", None, 4, "2011-02-01T00:00:00Z")
    ]


def test_two_sheets_of_records_need_a_choice(read, workbook):
    path = workbook(May=[NAMES, TYPED[0]], June=[NAMES, *TYPED])
    with pytest.raises(InvalidInput, match="--sheet: May, June"):
        read(path)
    assert read(path, sheet="June") == ROWS


def test_a_bad_row_of_a_workbook_has_the_sheets_own_number(read, workbook):
    with pytest.raises(InvalidInput, match="row 5: rating is 'good'"):
        read(workbook(Data=[[], ["May"], NAMES, TYPED[0], ["bob", "1", "good"]]))


def test_flags_name_an_unusual_encoding_and_separator(read):
    text = "user~item\nЯна~1\n".encode("cp1251")
    assert read(text, encoding="cp1251", separator="~") == [("Яна", "1", "click", None, None)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", HEADER, "no rows"),
        ("a.csv", gzip.compress(CLEAN.encode(), mtime=0), "not text"),
        ("a.csv", CLEAN.encode("utf-16-le"), "--encoding"),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-20], "cannot be read"),
        ("a.csv.gz", CLEAN, "Not a gzipped file"),
        ("a.csv.zst", CLEAN, "cannot be read: .*Zstandard"),
        ("a.zip", CLEAN, "cannot be read"),
        ("a.xlsx", CLEAN, "cannot be read"),
        ("a.parquet", CLEAN, "cannot be read"),
        ("a.json", '[{"user_id": 1,', "Malformed JSON"),
        ("a.jsonl", "[1, 2]", "expected JSON objects"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 24 else "",
)
def test_an_unreadable_file_is_named_with_the_cause(read, write, name, content, cause):
    with pytest.raises(InvalidInput, match=f"{name}.*{cause}"):
        read(write(content, name))


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("gbk", ["山间小路", "夏天的海边", "老城故事", "无线蓝牙耳机 Pro"]),
        ("big5", ["山間小路", "夏天的海邊", "老城故事"]),
        ("cp932", ["東京物語", "千と千尋の神隠し", "となりのトトロ"]),
        ("cp1252", ["Gift Voucher £20.00"]),
        ("cp1252", ["Amélie", "São João", "it’s"]),
    ],
)
def test_a_few_names_in_a_long_file_show_its_encoding(read, encoding, names):
    plain = "u,plain\n" * 5_000
    text = f"user,item\n{plain}{''.join(f'u,{name}\n' for name in names)}{plain * 2}"
    assert [item for _, item, *_ in read(text.encode(encoding)) if item != "plain"] == names


@pytest.mark.parametrize(
    ("encoding", "name"), [("gbk", "老城故事"), ("cp1251", "Москва слезам не верит")]
)
def test_an_unclear_encoding_needs_the_flag(read, encoding, name):
    text = f"user,item\nu,{name}\n".encode(encoding)
    with pytest.raises(InvalidInput, match="--encoding"):
        read(text)
    assert read(text, encoding=encoding)[0][1] == name


def test_a_workbooks_long_id_is_refused_as_a_number_and_kept_as_text(read, workbook):
    long = 1234567890123456789
    path = workbook(Data=[["May"], [], ["user", "item"], [str(long), 1], [long, 2]])
    with pytest.raises(InvalidInput, match=r"row 5: user is .*has rounded this id"):
        read(path)
    assert read(path, skip_bad_rows=True) == [(str(long), "1", "click", None, None)]


@pytest.mark.parametrize("ids", [pa.array([7.0, 123456789.0], "f4"), pa.array([7.0, 2.0**53 + 2])])
def test_a_parquet_float_is_an_id_only_while_it_is_exact(read, tmp_path, ids):
    pq.write_table(pa.table({"user": ids, "item": ["a", "b"]}), path := tmp_path / "a.parquet")
    with pytest.raises(InvalidInput, match=r"row 2: user is .*has rounded this id"):
        read(path)
    assert read(path, skip_bad_rows=True) == [("7", "a", "click", None, None)]


@pytest.mark.parametrize("number", ["9007199254740994.0", "1.2345678901234568e+18"])
def test_a_json_float_is_an_id_only_while_it_is_exact(read, write, number):
    with pytest.raises(InvalidInput, match="has rounded this id"):
        read(write(f'{{"user": {number}, "item": 1}}', "a.jsonl"))


def test_parquet_strings_need_no_annotation(read, tmp_path):
    table = pa.table({"user": ["zoë".encode()], "item": [b"a"], 'a "photo"': [b"\xff"]})
    pq.write_table(table, tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == [("zoë", "a", "click", None, None)]
