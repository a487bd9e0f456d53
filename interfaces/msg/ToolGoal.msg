# Where one link should be.
geometry_msgs/PoseStamped target  # Empty frame_id: the base frame.
string tip                    # Link to place. Empty: the first tip.
string kind                   # "pose" (default), "position", "orientation" or "free_axis".
string axis                   # For "free_axis", the tool axis to turn about: "x", "y" or "z" (default).
float64[] position_tolerance  # m. One value, or one for each axis of the target. -1 frees an axis.
float64[] rotation_tolerance  # rad. Likewise.
