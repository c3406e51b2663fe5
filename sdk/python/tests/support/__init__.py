"""A real server, a proxy before it, and a scripted model, for the tests."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[2]
CHECKOUT = PACKAGE.parents[1]
