"""``python -m robot_mechanics.cli``."""

import sys

from robot_mechanics.cli.main import main

sys.exit(main())
