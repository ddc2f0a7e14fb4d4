import random
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import pytest

from bitprint import Gallery
from bitprint.features.keypoints import Keypoints
from bitprint.search.tags import owners_of
from bitprint.storage import pictures
from bitprint.storage.upkeep import Limits


def postings(gallery):
    """How many points a search can reach for each reference."""
    owners = [
        owner
        for index in gallery.catalogue().indexes
        for segment in index.segments
        for first, end in pairwise(segment.starts.tolist())
        for owner in owners_of(segment.words[first + 2 * end : 3 * end]).tolist()
        if index.alive[owner]
    ]
    return Counter(owners)


@pytest.mark.parametrize("seed", range(3))
def test_the_index_holds_the_current_points_of_each_reference_once(stored, seed):
    rng = random.Random(seed)
    with Gallery(stored) as writer, Gallery(stored, read_only=True) as reader:
        with writer._database.reading() as sql:
            picture = pictures.sound(sql, 1, writer.model)
        expected = postings(writer)
        for step in range(40):
            chosen, count = rng.choice(list(writer)), rng.randrange(1, 60)
            if (action := rng.random()) < 0.5:
                with writer._database.writing() as sql:
                    points = Keypoints.from_bytes(picture.points).to_bytes(indexed=count)
                    pictures.renew(sql, chosen, replace(picture, points=points), writer.model)
                expected[chosen.id] = count
            elif action < 0.65 and len(expected) > 2:
                del expected[writer.remove(id=chosen.id)[0].id]
            else:
                (new,) = writer.copy_from(writer, [replace(chosen, label=str(step))], index=False)
                expected[new.id] = expected[chosen.id]
            writer._indexer.upkeep.after(1, Limits(rng.choice([0, 99, 99]), 99))
            assert postings(rng.choice([writer, reader])) == expected


def test_the_revision_is_shared_and_rises_only_with_changes(stored, covers_folder):
    with Gallery(stored) as gallery, Gallery(stored) as other:
        seen = [other.revision()]
        for change in (
            lambda: gallery.add(covers_folder / "cover0.jpg", "new"),
            lambda: gallery.edit("new", rename="newer"),
            lambda: gallery.remove("newer"),
        ):
            change()
            seen.append(other.revision())
        gallery.add_folder(covers_folder, sync=True)
        assert (seen, gallery.revision()) == (sorted(set(seen)), seen[-1])


def test_a_candidate_outlives_its_removal_and_its_copy_is_read_only_when_asked_for(stored, execute):
    execute("UPDATE copies SET jpeg = x'00'")
    with Gallery(stored) as gallery:
        (entry,) = gallery.catalogue().entries([2, 99])
        gallery.remove(id=2)
        assert entry.fetch_copy() is None


def test_the_smallest_extent(cover):
    gallery = Gallery()
    gallery.add(cover(0), "a"), gallery.add(cover(1, (160, 250)), "b")
    assert gallery.catalogue().smallest_extent == 200
