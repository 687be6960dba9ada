from armwise.results import Listing, Table, as_html, as_text

TABLE = Table(
    "Shares", ["arm", "mean", "over 90"], [["朝の", "1.5", "2"], ["b\x1b", "10.25", "30"]]
)


def test_columns_line_up_on_a_terminal_whatever_the_script():
    assert as_text([TABLE]).splitlines() == [
        "Shares",
        "arm      mean   over 90",
        "───────────────────────",
        "朝の      1.5         2",
        "b\\x1b   10.25        30",
    ]


def test_a_table_wider_than_the_terminal_comes_in_labelled_pieces():
    assert as_text([TABLE], 23) == as_text([TABLE])
    first, second = as_text([TABLE], 22).split("\n\n")
    assert first.splitlines()[-1].split() == ["b\\x1b", "10.25"]
    assert second.splitlines()[-1].split() == ["b\\x1b", "30"]
    assert as_text([TABLE], 1) == as_text([TABLE], 22)


def test_lines_to_paste_keep_their_breaks_in_a_page():
    assert as_html([Listing("[a]\nb = '<'")]).endswith(">[a]\nb = &#x27;&lt;&#x27;</pre>")
