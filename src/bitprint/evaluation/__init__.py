"""Measure any method on a user's own references, and get the papers' tables and figures back."""

from bitprint.distortions import Distortion
from bitprint.evaluation.outcome import Evaluation
from bitprint.evaluation.run import evaluate

__all__ = ["Distortion", "Evaluation", "evaluate"]
