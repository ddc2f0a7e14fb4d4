import json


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


def read(client, text, *pictures):
    fields = {"pictures": json.dumps(pictures)}
    return client.post("/api/tables/labels", files={"file": ("t.csv", text.encode())}, data=fields).json()


def test_a_row_finds_its_picture_by_any_end_of_its_path(client):
    table = "file,label\ne\u0301.jpg,A\nsub\\b.jpg,B\nC:\\scans\\c.jpg,C\nother/b.jpg,D\n"
    rows = read(client, table, "top/é.jpg", "top/sub/b.jpg", "c.jpg")["rows"]
    assert [(row["picture"], row["label"]) for row in rows] == [(0, "A"), (1, "B"), (2, "C"), (None, None)]
    assert rows[3]["error"] == 'line 5: "other/b.jpg" is not among the pictures'


def test_a_table_that_can_be_read_in_two_ways_is_refused_by_its_name(client):
    assert read(client, "file\na.jpg", "x/a.jpg", "y/a.jpg")["error"].startswith('t.csv: line 2: "a.jpg" is in more')
    assert read(client, "file,label\na.jpg,A\na.jpg,B", "a.jpg")["error"].startswith("t.csv: lines 2 and 3")
    assert "/" not in read(client, "name\na")["error"]


def test_a_table_with_no_pictures_gives_the_changes_to_labels(client, gallery, jpeg):
    gallery.add(jpeg(0), "dune", {"year": 1965, "price": 1})
    rows = read(client, "label,year,price\ndune,1965,2\nemma,1815,\n")["rows"]
    assert [(row["label"], row["changes"]) for row in rows] == [("dune", {"price": 2}), (None, {})]
    assert rows[1]["error"] == 'line 3: no reference has the label "emma"'
