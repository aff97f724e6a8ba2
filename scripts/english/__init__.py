"""The data and the evaluation of the bundled English model."""

from pathlib import Path

ASSETS = Path(__file__).parents[2] / "assets" / "english"
