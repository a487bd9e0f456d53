import sys

from robot_mechanics.viewer.node import main

sys.exit(main())
