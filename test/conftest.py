import os
from pathlib import Path

import pytest

# On a busy machine BLAS threads mostly wait for each other. NumPy reads this when it is imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("ROBOT_MECHANICS_DATA")
    if not folder:
        pytest.skip("ROBOT_MECHANICS_DATA does not name the folder of real robot data")
    return Path(folder)
