"""Workbooks, JSON, Parquet and other encodings give what a CSV file gives, and keep to the same limits."""

import gzip
import shutil
import uuid

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from builders import assert_same_graph, named_events, shop

from unbubble.errors import FormatError, InputError
from unbubble.graph.export import save_graph
from unbubble.ingest import files
from unbubble.ingest.sources import read_source

EVENTS, ITEMS = shop(12)


def test_a_workbook_and_json_give_the_same_graph(tmp_path):
    with pd.ExcelWriter(tmp_path / "shop.xlsx") as book:
        pd.DataFrame({"About": ["March"]}).to_excel(book, sheet_name="Cover", index=False)
        EVENTS.to_excel(book, sheet_name="Orders", index=False, startrow=2, startcol=1)
        ITEMS.to_excel(book, sheet_name="Products", index=False)
    for suffix, lines in (("jsonl", True), ("json", False)):
        for name, frame in (("events", EVENTS), ("items", ITEMS)):
            frame.to_json(tmp_path / f"{name}.{suffix}", orient="records", lines=lines, date_format="iso")
    expected = read_source(EVENTS, items=ITEMS, name="x")[0]
    for events, items in (("shop.xlsx",) * 2, ("events.jsonl", "items.jsonl"), ("events.json", "items.json")):
        assert_same_graph(read_source(tmp_path / events, items=tmp_path / items, name="x")[0], expected)


def test_json_keeps_long_ids_and_finds_nested_fields(tmp_path):
    lines = '{"user": {"id": -9223121837663643404}, "item": 7}\n\n{"user": {"id": "007"}, "item": "a", "x": [1]}\n'
    (tmp_path / "e.jsonl").write_text(lines)
    assert [e[:2] for e in named_events(read_source(tmp_path / "e.jsonl")[0])] == [
        ("-9223121837663643404", "7"),
        ("007", "a"),
    ]


def test_a_number_too_long_for_a_spreadsheet_is_no_id(tmp_path):
    pd.DataFrame({"user": [1234567890123456], "item": "a"}).to_excel(tmp_path / "e.xlsx", index=False)
    with pytest.raises(InputError, match=r"row 2.*rounded"):
        read_source(tmp_path / "e.xlsx")


@pytest.mark.parametrize("kind", [pa.uuid(), pa.binary(16)])
def test_uuids_in_parquet_are_read_as_they_are_written(tmp_path, kind):
    ids = [uuid.UUID(int=n * 2**100 + 200) for n in range(2)]
    pq.write_table(pa.table({"user": pa.array([i.bytes for i in ids], kind), "item": [1, 2]}), tmp_path / "e.parquet")
    assert read_source(tmp_path / "e.parquet")[0].users["id"].tolist() == list(map(str, ids))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("e.jsonl", b'{"user": 1, "item": 2}\n{"user": 1,\n', "line 2 is not JSON"),
        ("e.jsonl", b'{"user": 1, "item": 2}\n5\n', "line 2 is not an object"),
        ("e.xlsx", b"user,item\n1,2\n", "read as a workbook"),
        ("e.csv.gz", gzip.compress(b"Export\nuser,item," + b"h" * 2_000_000 + b"\na,1,2\n"), "line 2 is over"),
    ],
    ids=["cut", "no object", "no workbook", "long header"],
)
def test_a_broken_file_gets_a_message(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_source(tmp_path / name)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"note": ["x" * 1000] * 200}, "GB a file"),
        ({"note": [["x" * 1000]] * 200}, "GB a file"),
        ({f"c{n}": [1] * 200 for n in range(1000)}, "1,002 columns"),
    ],
)
def test_parquet_is_measured_before_it_is_unpacked(tmp_path, monkeypatch, columns, message):
    pq.write_table(pa.table({"user": ["u"] * 200, "item": ["a"] * 200} | columns), tmp_path / "e.parquet")
    monkeypatch.setattr(files, "MAX_FILE_BYTES", max(100_000, (tmp_path / "e.parquet").stat().st_size))
    with pytest.raises(InputError, match=message):
        read_source(tmp_path / "e.parquet")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_read_once_it_is_named(tmp_path, encoding):
    (tmp_path / "e.csv").write_text("user,item\nJosé,café\n", encoding=encoding)
    with pytest.raises(InputError, match="--encoding"):
        read_source(tmp_path / "e.csv")
    assert named_events(read_source(tmp_path / "e.csv", encoding=encoding)[0])[0][:2] == ("José", "café")


def test_dat_files_in_utf_8_rated_out_of_ten(tmp_path):
    (tmp_path / "movies.dat").write_text("0245429::千と千尋の神隠し (2001)::Animation\n", encoding="utf-8")
    (tmp_path / "ratings.dat").write_text("".join(f"{n}::0245429::{n}::1365029107\n" for n in range(11)))
    (tmp_path / "users.dat").write_text("1::139564917\n")
    with pytest.raises(InputError, match="--encoding utf-8"):
        read_source(tmp_path)
    graph, _ = read_source(tmp_path, encoding="utf-8")
    assert (graph.items["name"][0], graph.schema.rating_scale) == ("千と千尋の神隠し (2001)", (0, 10))
    assert graph.events["rating"].tolist() == list(range(11))


def test_an_export_is_read_as_the_graph_that_it_is_and_never_as_tables(appended, sample, tmp_path):
    (folder := tmp_path / "sample").mkdir()  # an empty folder is filled, not replaced
    inode = folder.stat().st_ino
    save_graph(sample, folder)
    assert folder.stat().st_ino == inode
    for source in (folder, shutil.make_archive(folder, "zip", tmp_path, "sample")):
        assert_same_graph(read_source(source)[0], sample)
    with pytest.raises(InputError, match="part of an export"):
        read_source(folder / "events.parquet")
    with pytest.raises(InputError, match="loaded whole"):
        appended(sample, folder)
    sample.items[:5].to_parquet(folder / "items.parquet")
    with pytest.raises(FormatError, match="not among its nodes"):
        read_source(folder)
