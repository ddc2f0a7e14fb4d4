"""Make the whole model: the affine frames, the descriptor, the evidence and its null, and the comparison.

It needs the "training" extra.
DATA and POOLS are laid out as benchmarks/sets.py describes, and only their part that may be fitted on is read.
The same folders give the same bytes on one machine. If the frames or the descriptor change, raise `Model.version`.
"""

import argparse
import logging
from pathlib import Path

from benchmarks.sets import parse
from bitprint.model.model import FITTED_FILE
from training.recipe import Effort, make_model


def _more(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=FITTED_FILE, help="by default, the file that bitprint loads")


data, options = parse(__doc__, _more)
logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
make_model(data, Effort(references=options.size), options.keep).save(options.out)
