import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("ROBOT_MECHANICS_DATA")
    if not folder:
        pytest.skip("ROBOT_MECHANICS_DATA does not name the folder of real robot data")
    return Path(folder)
