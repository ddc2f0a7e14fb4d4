def test_objects_add_up_to_a_table_that_is_safe_in_a_spreadsheet(client):
    objects = [
        {"status": "unlisted", "labels": ["b"]},
        {"status": "match", "labels": ["=1+1"], "metadata": {"price": 2.5}, "count": 2},
        {"status": "ambiguous", "labels": ["b", "a"]},
        {"status": "match", "labels": ["=1+1"], "metadata": {"price": 2.5}},
    ]
    table = client.post("/api/count", json={"objects": objects}).json()
    assert table["columns"] == ["label", "count", "price"]
    assert table["rows"] == [["=1+1", 3, 2.5], ["ambiguous: a | b", 1, None], ["unlisted, resembles b", 1, None]]
    assert table["csv"].startswith("\ufefflabel,count,price\r\n'=1+1,3,2.5\r\n")
