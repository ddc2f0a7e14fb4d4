def test_objects_add_up_to_a_table_that_is_safe_in_a_spreadsheet(client):
    objects = [
        {"status": "unlisted", "references": [{"label": "b", "metadata": {"price": 1}}]},
        *[{"status": "match", "references": [{"label": "=1+1", "metadata": {"price": 2.5}, "inliers": 9}]}] * 3,
        {"status": "ambiguous", "references": [{"label": "b", "metadata": {"price": 1}}, {"label": "a"}]},
    ]
    table = client.post("/api/count", json={"objects": objects}).json()
    assert table["columns"] == ["label", "count", "price"]
    assert table["rows"] == [["=1+1", 3, 2.5], ["ambiguous: a | b", 1, None], ["unlisted, resembles b", 1, None]]
    assert table["csv"].startswith("\ufefflabel,count,price\r\n'=1+1,3,2.5\r\n")
