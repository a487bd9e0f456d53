"""The compiled part of IK. Python enters it only through `entry`."""
