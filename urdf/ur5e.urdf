<?xml version="1.0"?>
<!-- Universal Robots UR5e. Geometry, limits and inertias are the numbers published in
     Universal_Robots_ROS2_Description, which gives no friction or rotor inertia.
     The link `base` is the DH and teach pendant frame. The shapes are approximate. -->
<robot name="ur5e">
  <material name="grey"><color rgba="0.42 0.43 0.45 1"/></material>
  <material name="blue"><color rgba="0.49 0.68 0.85 1"/></material>
  <material name="aluminium"><color rgba="0.8 0.81 0.83 1"/></material>
  <link name="base_link">
    <visual><origin xyz="0 0 0.01" rpy="0 0 0"/><geometry><cylinder radius="0.0755" length="0.02"/></geometry><material name="aluminium"/></visual>
    <visual><origin xyz="0 0 0.0595" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.079"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 0 0.01" rpy="0 0 0"/><geometry><cylinder radius="0.0755" length="0.02"/></geometry></collision>
    <collision><origin xyz="0 0 0.0595" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.079"/></geometry></collision>
  </link>
  <joint name="base_link-base_fixed_joint" type="fixed">
    <parent link="base_link"/>
    <child link="base"/>
    <origin xyz="0 0 0" rpy="0 0 3.141592653589793"/>
  </joint>
  <link name="base"/>
  <joint name="shoulder_pan_joint" type="revolute">
    <parent link="base_link"/>
    <child link="shoulder_link"/>
    <origin xyz="0 0 0.1625" rpy="0 0 3.141592653589793"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.283185307179586" upper="6.283185307179586" velocity="3.141592653589793" effort="150"/>
  </joint>
  <link name="shoulder_link">
    <inertial>
      <origin xyz="0 -0.00193 -0.02561" rpy="1.5707963267948966 0 0"/>
      <mass value="3.761"/>
      <inertia ixx="0.00700210" ixy="0.00000073" ixz="-0.00001053" iyy="0.00648091" iyz="0.00049994" izz="0.00657286"/>
    </inertial>
    <visual><origin xyz="0 0 -0.0015" rpy="0 0 0"/><geometry><cylinder radius="0.058" length="0.123"/></geometry><material name="grey"/></visual>
    <visual><origin xyz="0 0 0.065" rpy="0 0 0"/><geometry><cylinder radius="0.055" length="0.01"/></geometry><material name="blue"/></visual>
    <visual><origin xyz="0 -0.036 0" rpy="0 1.5708 -1.5708"/><geometry><cylinder radius="0.057" length="0.072"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 0 -0.0015" rpy="0 0 0"/><geometry><cylinder radius="0.058" length="0.123"/></geometry></collision>
    <collision><origin xyz="0 -0.036 0" rpy="0 1.5708 -1.5708"/><geometry><cylinder radius="0.057" length="0.072"/></geometry></collision>
  </link>
  <joint name="shoulder_lift_joint" type="revolute">
    <parent link="shoulder_link"/>
    <child link="upper_arm_link"/>
    <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.283185307179586" upper="6.283185307179586" velocity="3.141592653589793" effort="150"/>
  </joint>
  <link name="upper_arm_link">
    <inertial>
      <origin xyz="-0.2125 0 0.11336" rpy="0 0 0"/>
      <mass value="8.058"/>
      <inertia ixx="0.01505885" ixy="-0.00005400" ixz="0.00000563" iyy="0.33388086" iyz="-0.00000181" izz="0.33247207"/>
    </inertial>
    <visual><origin xyz="0 0 0.1355" rpy="0 0 0"/><geometry><cylinder radius="0.058" length="0.125"/></geometry><material name="grey"/></visual>
    <visual><origin xyz="0 0 0.203" rpy="0 0 0"/><geometry><cylinder radius="0.055" length="0.01"/></geometry><material name="blue"/></visual>
    <visual><origin xyz="-0.2125 0 0.138" rpy="0 1.5708 3.14159"/><geometry><cylinder radius="0.043" length="0.325"/></geometry><material name="aluminium"/></visual>
    <visual><origin xyz="-0.425 0 0.1355" rpy="0 0 0"/><geometry><cylinder radius="0.058" length="0.125"/></geometry><material name="grey"/></visual>
    <visual><origin xyz="-0.425 0 0.203" rpy="0 0 0"/><geometry><cylinder radius="0.055" length="0.01"/></geometry><material name="blue"/></visual>
    <collision><origin xyz="0 0 0.1355" rpy="0 0 0"/><geometry><cylinder radius="0.058" length="0.125"/></geometry></collision>
    <collision><origin xyz="-0.2125 0 0.138" rpy="0 1.5708 3.14159"/><geometry><cylinder radius="0.043" length="0.325"/></geometry></collision>
    <collision><origin xyz="-0.425 0 0.1355" rpy="0 0 0"/><geometry><cylinder radius="0.058" length="0.125"/></geometry></collision>
  </link>
  <joint name="elbow_joint" type="revolute">
    <parent link="upper_arm_link"/>
    <child link="forearm_link"/>
    <origin xyz="-0.425 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.141592653589793" upper="3.141592653589793" velocity="3.141592653589793" effort="150"/>
  </joint>
  <link name="forearm_link">
    <inertial>
      <origin xyz="-0.2422 0 0.0265" rpy="0 0 0"/>
      <mass value="2.846"/>
      <inertia ixx="0.00399632" ixy="-0.00001365" ixz="0.00137272" iyy="0.07879254" iyz="-0.00000660" izz="0.07848510"/>
    </inertial>
    <visual><origin xyz="0 0 0.0185" rpy="0 0 0"/><geometry><cylinder radius="0.052" length="0.107"/></geometry><material name="grey"/></visual>
    <visual><origin xyz="0 0 -0.04" rpy="0 3.14159 0"/><geometry><cylinder radius="0.049" length="0.01"/></geometry><material name="blue"/></visual>
    <visual><origin xyz="-0.2 0 0.007" rpy="0 1.5708 3.14159"/><geometry><cylinder radius="0.036" length="0.32"/></geometry><material name="aluminium"/></visual>
    <visual><origin xyz="-0.3922 0 0.0175" rpy="0 0 0"/><geometry><cylinder radius="0.038" length="0.115"/></geometry><material name="grey"/></visual>
    <visual><origin xyz="-0.3922 0 -0.045" rpy="0 3.14159 0"/><geometry><cylinder radius="0.035" length="0.01"/></geometry><material name="blue"/></visual>
    <collision><origin xyz="0 0 0.0185" rpy="0 0 0"/><geometry><cylinder radius="0.052" length="0.107"/></geometry></collision>
    <collision><origin xyz="-0.2 0 0.007" rpy="0 1.5708 3.14159"/><geometry><cylinder radius="0.036" length="0.32"/></geometry></collision>
    <collision><origin xyz="-0.3922 0 0.0175" rpy="0 0 0"/><geometry><cylinder radius="0.038" length="0.115"/></geometry></collision>
  </link>
  <joint name="wrist_1_joint" type="revolute">
    <parent link="forearm_link"/>
    <child link="wrist_1_link"/>
    <origin xyz="-0.3922 0 0.1333" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.283185307179586" upper="6.283185307179586" velocity="3.141592653589793" effort="28"/>
  </joint>
  <link name="wrist_1_link">
    <inertial>
      <origin xyz="0 -0.01634 -0.0018" rpy="1.5707963267948966 0 0"/>
      <mass value="1.37"/>
      <inertia ixx="0.00165491" ixy="-0.00000282" ixz="-0.00000438" iyy="0.00135962" iyz="0.00010157" izz="0.00126279"/>
    </inertial>
    <visual><origin xyz="0 -0.002 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.038" length="0.1"/></geometry><material name="grey"/></visual>
    <visual><origin xyz="0 0.053 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.035" length="0.01"/></geometry><material name="blue"/></visual>
    <visual><origin xyz="0 0 -0.0285" rpy="0 0 0"/><geometry><cylinder radius="0.037" length="0.057"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 -0.002 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.038" length="0.1"/></geometry></collision>
    <collision><origin xyz="0 0 -0.0285" rpy="0 0 0"/><geometry><cylinder radius="0.037" length="0.057"/></geometry></collision>
  </link>
  <joint name="wrist_2_joint" type="revolute">
    <parent link="wrist_1_link"/>
    <child link="wrist_2_link"/>
    <origin xyz="0 -0.0997 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.283185307179586" upper="6.283185307179586" velocity="3.141592653589793" effort="28"/>
  </joint>
  <link name="wrist_2_link">
    <inertial>
      <origin xyz="0 0.01634 -0.0018" rpy="-1.5707963267948966 0 0"/>
      <mass value="1.3"/>
      <inertia ixx="0.00135617" ixy="-0.00000274" ixz="0.00000444" iyy="0.00127827" iyz="-0.00005048" izz="0.00096614"/>
    </inertial>
    <visual><origin xyz="0 0.002 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.038" length="0.1"/></geometry><material name="grey"/></visual>
    <visual><origin xyz="0 -0.053 0" rpy="0 1.5708 -1.5708"/><geometry><cylinder radius="0.035" length="0.01"/></geometry><material name="blue"/></visual>
    <visual><origin xyz="0 0 -0.0235" rpy="0 0 0"/><geometry><cylinder radius="0.037" length="0.047"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 0.002 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.038" length="0.1"/></geometry></collision>
    <collision><origin xyz="0 0 -0.0235" rpy="0 0 0"/><geometry><cylinder radius="0.037" length="0.047"/></geometry></collision>
  </link>
  <joint name="wrist_3_joint" type="revolute">
    <parent link="wrist_2_link"/>
    <child link="wrist_3_link"/>
    <origin xyz="0 0.0996 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.283185307179586" upper="6.283185307179586" velocity="3.141592653589793" effort="28"/>
  </joint>
  <link name="wrist_3_link">
    <inertial>
      <origin xyz="0 0 -0.001159" rpy="0 0 0"/>
      <mass value="0.365"/>
      <inertia ixx="0.00018694" ixy="0.00000006" ixz="-0.00000017" iyy="0.00018908" iyz="-0.00000092" izz="0.00025756"/>
    </inertial>
    <visual><origin xyz="0 0 -0.0275" rpy="0 0 0"/><geometry><cylinder radius="0.038" length="0.039"/></geometry><material name="aluminium"/></visual>
    <visual><origin xyz="0 0 -0.004" rpy="0 0 0"/><geometry><cylinder radius="0.0315" length="0.008"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 0 -0.0275" rpy="0 0 0"/><geometry><cylinder radius="0.038" length="0.039"/></geometry></collision>
    <collision><origin xyz="0 0 -0.004" rpy="0 0 0"/><geometry><cylinder radius="0.0315" length="0.008"/></geometry></collision>
  </link>
  <joint name="wrist_3-tool0" type="fixed">
    <parent link="wrist_3_link"/>
    <child link="tool0"/>
    <origin xyz="0 0 0" rpy="0 0 0"/>
  </joint>
  <link name="tool0"/>
  <robot_mechanics>
    <tip link="tool0"/>
    <home joint="shoulder_pan_joint" position="0"/>
    <home joint="shoulder_lift_joint" position="-1.570796"/>
    <home joint="elbow_joint" position="1.570796"/>
    <home joint="wrist_1_joint" position="-1.570796"/>
    <home joint="wrist_2_joint" position="-1.570796"/>
    <home joint="wrist_3_joint" position="0"/>
  </robot_mechanics>
</robot>
