from pathlib import Path

import numpy as np
import pytest
import tract_cpp

ROOT = Path(__file__).resolve().parents[3]


@pytest.fixture(scope="session")
def examples():
    return ROOT / "docs" / "examples"


@pytest.fixture(scope="session")
def data():
    return ROOT / "test" / "data"


@pytest.fixture(scope="session")
def digits(examples):
    return tract_cpp.load(examples / "digits.pb")


@pytest.fixture(scope="session")
def recorded(examples):
    """An image, and TensorFlow's probabilities for it."""
    return dict(np.load(examples / "digits_io.npz"))


@pytest.fixture
def graph():
    """Loads a graph in which `y` is an op of the input `x`."""

    def load(op="Identity", dtype="DT_FLOAT", nodes="", operands="x", **options):
        text = f"""
            node {{ name: "x" op: "Placeholder" attr {{ key: "dtype" value {{ type: {dtype} }} }} }}
            {nodes}
            node {{ name: "y" op: "{op}" input: {operands.split()} attr {{ key: "T" value {{ type: {dtype} }} }} }}
        """
        return tract_cpp.load(text.encode(), **options)

    return load
