# Maps joint velocities to the tool's twist, in the axes of header.frame_id.
std_msgs/Header header
string tip            # The link whose origin the linear velocity belongs to.
string[] joint_names  # The columns.
float64[] data        # Six rows, one after another: vx, vy, vz, wx, wy, wz.
