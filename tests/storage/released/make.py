"""Makes format-1.tar.xz: a stored gallery with a Pastec snapshot, a sharded one, and the pictures that they came from.

Run it with bitprint 0.1.0, in an empty folder. The archive is never made again: it stands for what users have stored.
"""

import json
import shutil
from pathlib import Path

from bitprint.server.pastec_index import PastecIndex

from bitprint import Gallery, synthetic
from bitprint.cluster import ShardedGallery
from bitprint.gallery.jobs import folder_jobs
from bitprint.gallery.listing import with_listing
from bitprint.images import encode_jpeg, load

root = Path("format-1")
pictures, table = root / "pictures", Path("table.csv")
pictures.mkdir(parents=True)
for seed, name in enumerate(["plain", "renamed", "removed", "listed"]):
    (pictures / f"{name}.jpg").write_bytes(encode_jpeg(synthetic.artwork(seed, (200, 260)), 70))
for seed, name, size in ((4, "large", (600, 800)), (5, "kept", (200, 260)), (6, "dropped", (200, 260))):
    (root / f"{name}.jpg").write_bytes(encode_jpeg(synthetic.artwork(seed, size), 60))
table.write_text("file,label,year\nlisted.jpg,Düne,1965\n", "utf-8")

with Gallery(root / "stored") as gallery, ShardedGallery(root / "sharded", shards=2) as sharded:
    for each in (gallery, sharded):
        each.ingest(with_listing(folder_jobs(pictures), table, [pictures])[0])
        each.edit("renamed", rename="my own name", metadata={"price": 4.5, "tags": ["a", None]})
        each.remove("removed")
    gallery.add(root / "large.jpg", "large")
    pastec = PastecIndex(gallery)
    pastec.add("7", load(root / "kept.jpg"))
    pastec.add("8", load(root / "dropped.jpg"))
    pastec.add_tag("8", "eight")
    pastec.write("index.dat")
    pastec.write_tags("tags.dat")
    pastec.remove("8")
    listed = {name: [found.to_dict() for found in each] for name, each in (("stored", gallery), ("sharded", sharded))}
(root / "references.json").write_text(json.dumps(listed))
shutil.make_archive("format-1", "xztar", root)  # the shards are still open, so their logs are in it, as after a crash
