import numpy as np

from bitprint import Gallery, parallel
from bitprint.storage import generations


def test_the_index_is_the_same_however_its_filing_is_shared_out(covers_folder, monkeypatch):
    def postings():
        gallery = Gallery()
        gallery.add_folder(covers_folder)
        ((segment,),) = (index.segments for index in gallery.catalogue().indexes)
        return segment.words

    whole = postings()
    monkeypatch.setattr(parallel, "core_count", lambda: 3)
    monkeypatch.setattr(generations, "PART_BYTES", 1)
    assert np.array_equal(postings(), whole)
