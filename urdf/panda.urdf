<?xml version="1.0"?>
<!-- Franka Emika Panda, without a hand. Geometry, inertias and friction are from Gaz, Cognetti,
     Oliva, Robuffo Giordano and De Luca, RA-L 2019; limits are from franka_description.
     The paper's friction p1/(1+exp(-p2 (v+p3))) - p1/(1+exp(-p2 p3)) is written exactly, as
     friction = p1/2, smoothing_velocity = 2/p2 and velocity_shift = p3.
     Link 2 passes the triangle inequality by only 2e-6: do not round. The shapes are approximate. -->
<robot name="panda">
  <material name="white"><color rgba="0.93 0.93 0.93 1"/></material>
  <material name="dark"><color rgba="0.2 0.2 0.22 1"/></material>
  <link name="panda_link0">
    <visual><origin xyz="-0.02 0 0.015" rpy="0 0 0"/><geometry><cylinder radius="0.1" length="0.03"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0 0.085" rpy="0 0 0"/><geometry><cylinder radius="0.07" length="0.11"/></geometry><material name="white"/></visual>
    <collision><origin xyz="-0.02 0 0.015" rpy="0 0 0"/><geometry><cylinder radius="0.1" length="0.03"/></geometry></collision>
    <collision><origin xyz="0 0 0.085" rpy="0 0 0"/><geometry><cylinder radius="0.07" length="0.11"/></geometry></collision>
  </link>
  <joint name="panda_joint1" type="revolute">
    <parent link="panda_link0"/>
    <child link="panda_link1"/>
    <origin xyz="0 0 0.333" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.8973" upper="2.8973" velocity="2.175" effort="87"/>
    <dynamics damping="0" friction="0.273075" smoothing_velocity="0.390770012309" velocity_shift="0.039533"/>
  </joint>
  <link name="panda_link1">
    <inertial>
      <origin xyz="0.003875 0.002081 0" rpy="0 0 0"/>
      <mass value="4.970684"/>
      <inertia ixx="0.70337" ixy="-0.000139" ixz="0.006772" iyy="0.70661" iyz="0.019169" izz="0.009117"/>
    </inertial>
    <visual><origin xyz="0 0 -0.1875" rpy="0 0 0"/><geometry><cylinder radius="0.062" length="0.009"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0 -0.1475" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.075"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0 -0.11"/><geometry><sphere radius="0.06"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.0225 -0.055" rpy="0 0.388319 -1.5708"/><geometry><cylinder radius="0.055" length="0.1188"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.0335 0" rpy="0 1.5708 -1.5708"/><geometry><cylinder radius="0.06" length="0.063"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.065 0"/><geometry><sphere radius="0.06"/></geometry><material name="white"/></visual>
    <collision><origin xyz="0 0 -0.1475" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.075"/></geometry></collision>
    <collision><origin xyz="0 -0.0225 -0.055" rpy="0 0.388319 -1.5708"/><geometry><cylinder radius="0.055" length="0.1188"/></geometry></collision>
    <collision><origin xyz="0 -0.0335 0" rpy="0 1.5708 -1.5708"/><geometry><cylinder radius="0.06" length="0.063"/></geometry></collision>
    <collision><origin xyz="0 -0.065 0"/><geometry><sphere radius="0.06"/></geometry></collision>
  </link>
  <joint name="panda_joint2" type="revolute">
    <parent link="panda_link1"/>
    <child link="panda_link2"/>
    <origin xyz="0 0 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.7628" upper="1.7628" velocity="2.175" effort="87"/>
    <dynamics damping="0" friction="0.43612" smoothing_velocity="0.2206117564" velocity_shift="0.025882"/>
  </joint>
  <link name="panda_link2">
    <inertial>
      <origin xyz="-0.003141 -0.02872 0.003495" rpy="0 0 0"/>
      <mass value="0.646926"/>
      <inertia ixx="0.007962" ixy="-0.003925" ixz="0.010254" iyy="0.02811" iyz="0.000704" izz="0.025995"/>
    </inertial>
    <visual><origin xyz="0 0 0" rpy="0 0 0"/><geometry><cylinder radius="0.062" length="0.008"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0 0.0335" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.063"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0 0.065"/><geometry><sphere radius="0.06"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.055 0.0225" rpy="0 1.95911 -1.5708"/><geometry><cylinder radius="0.055" length="0.1188"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.11 0"/><geometry><sphere radius="0.06"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.151 0" rpy="0 1.5708 -1.5708"/><geometry><cylinder radius="0.06" length="0.082"/></geometry><material name="white"/></visual>
    <collision><origin xyz="0 0 0.0335" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.063"/></geometry></collision>
    <collision><origin xyz="0 0 0.065"/><geometry><sphere radius="0.06"/></geometry></collision>
    <collision><origin xyz="0 -0.055 0.0225" rpy="0 1.95911 -1.5708"/><geometry><cylinder radius="0.055" length="0.1188"/></geometry></collision>
    <collision><origin xyz="0 -0.151 0" rpy="0 1.5708 -1.5708"/><geometry><cylinder radius="0.06" length="0.082"/></geometry></collision>
  </link>
  <joint name="panda_joint3" type="revolute">
    <parent link="panda_link2"/>
    <child link="panda_link3"/>
    <origin xyz="0 -0.316 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.8973" upper="2.8973" velocity="2.175" effort="87"/>
    <dynamics damping="0" friction="0.32034" smoothing_velocity="0.197316495659" velocity_shift="-0.04607"/>
  </joint>
  <link name="panda_link3">
    <inertial>
      <origin xyz="0.027518 0.039252 -0.066502" rpy="0 0 0"/>
      <mass value="3.228604"/>
      <inertia ixx="0.037242" ixy="-0.004761" ixz="-0.011396" iyy="0.036155" iyz="-0.012805" izz="0.01083"/>
    </inertial>
    <visual><origin xyz="0 0 -0.121" rpy="0 0 0"/><geometry><cylinder radius="0.061" length="0.008"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0 -0.0975" rpy="0 0 0"/><geometry><cylinder radius="0.057" length="0.045"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0 -0.075"/><geometry><sphere radius="0.057"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0.04125 0.02 -0.0375" rpy="0 0.885168 0.451453"/><geometry><cylinder radius="0.05" length="0.1185"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0.0825 0.0285 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.055" length="0.053"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0.0825 0.055 0"/><geometry><sphere radius="0.055"/></geometry><material name="white"/></visual>
    <collision><origin xyz="0 0 -0.0975" rpy="0 0 0"/><geometry><cylinder radius="0.057" length="0.045"/></geometry></collision>
    <collision><origin xyz="0.04125 0.02 -0.0375" rpy="0 0.885168 0.451453"/><geometry><cylinder radius="0.05" length="0.1185"/></geometry></collision>
    <collision><origin xyz="0.0825 0.0285 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.055" length="0.053"/></geometry></collision>
    <collision><origin xyz="0.0825 0.055 0"/><geometry><sphere radius="0.055"/></geometry></collision>
  </link>
  <joint name="panda_joint4" type="revolute">
    <parent link="panda_link3"/>
    <child link="panda_link4"/>
    <origin xyz="0.0825 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.0718" upper="-0.0698" velocity="2.175" effort="87"/>
    <dynamics damping="0" friction="0.6397" smoothing_velocity="0.357762552994" velocity_shift="0.036194"/>
  </joint>
  <link name="panda_link4">
    <inertial>
      <origin xyz="-0.05317 0.104419 0.027454" rpy="0 0 0"/>
      <mass value="3.587895"/>
      <inertia ixx="0.025853" ixy="0.007796" ixz="-0.001332" iyy="0.019552" iyz="0.008641" izz="0.028323"/>
    </inertial>
    <visual><origin xyz="0 0 0" rpy="0 0 0"/><geometry><cylinder radius="0.057" length="0.008"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0 0.0285" rpy="0 0 0"/><geometry><cylinder radius="0.055" length="0.053"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0 0.055"/><geometry><sphere radius="0.055"/></geometry><material name="white"/></visual>
    <visual><origin xyz="-0.04125 0.0375 0.02" rpy="0 1.91525 2.40378"/><geometry><cylinder radius="0.05" length="0.1185"/></geometry><material name="white"/></visual>
    <visual><origin xyz="-0.0825 0.075 0"/><geometry><sphere radius="0.055"/></geometry><material name="white"/></visual>
    <visual><origin xyz="-0.0825 0.0985 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.055" length="0.047"/></geometry><material name="white"/></visual>
    <collision><origin xyz="0 0 0.0285" rpy="0 0 0"/><geometry><cylinder radius="0.055" length="0.053"/></geometry></collision>
    <collision><origin xyz="0 0 0.055"/><geometry><sphere radius="0.055"/></geometry></collision>
    <collision><origin xyz="-0.04125 0.0375 0.02" rpy="0 1.91525 2.40378"/><geometry><cylinder radius="0.05" length="0.1185"/></geometry></collision>
    <collision><origin xyz="-0.0825 0.0985 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.055" length="0.047"/></geometry></collision>
  </link>
  <joint name="panda_joint5" type="revolute">
    <parent link="panda_link4"/>
    <child link="panda_link5"/>
    <origin xyz="-0.0825 0.384 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.8973" upper="2.8973" velocity="2.61" effort="12"/>
    <dynamics damping="0" friction="0.41952" smoothing_velocity="0.239609915058" velocity_shift="0.026226"/>
  </joint>
  <link name="panda_link5">
    <inertial>
      <origin xyz="-0.011953 0.041065 -0.038437" rpy="0 0 0"/>
      <mass value="1.225946"/>
      <inertia ixx="0.035549" ixy="-0.002117" ixz="-0.004037" iyy="0.029474" iyz="0.000229" izz="0.008627"/>
    </inertial>
    <visual><origin xyz="0 0 -0.259" rpy="0 0 0"/><geometry><cylinder radius="0.057" length="0.008"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0 -0.2295" rpy="0 0 0"/><geometry><cylinder radius="0.055" length="0.059"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0 -0.2"/><geometry><sphere radius="0.055"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0.055 -0.105" rpy="0 0.339293 1.5708"/><geometry><cylinder radius="0.027" length="0.1803"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0.07 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.046" length="0.08"/></geometry><material name="white"/></visual>
    <collision><origin xyz="0 0 -0.2295" rpy="0 0 0"/><geometry><cylinder radius="0.055" length="0.059"/></geometry></collision>
    <collision><origin xyz="0 0 -0.2"/><geometry><sphere radius="0.055"/></geometry></collision>
    <collision><origin xyz="0 0.055 -0.105" rpy="0 0.339293 1.5708"/><geometry><cylinder radius="0.027" length="0.1803"/></geometry></collision>
    <collision><origin xyz="0 0.07 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.046" length="0.08"/></geometry></collision>
  </link>
  <joint name="panda_joint6" type="revolute">
    <parent link="panda_link5"/>
    <child link="panda_link6"/>
    <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-0.0175" upper="3.7525" velocity="2.61" effort="12"/>
    <dynamics damping="0" friction="0.151505" smoothing_velocity="0.116733788595" velocity_shift="-0.021047"/>
  </joint>
  <link name="panda_link6">
    <inertial>
      <origin xyz="0.060149 -0.014117 -0.010517" rpy="0 0 0"/>
      <mass value="1.666555"/>
      <inertia ixx="0.001964" ixy="0.000109" ixz="-0.001158" iyy="0.004354" iyz="0.000341" izz="0.005433"/>
    </inertial>
    <visual><origin xyz="0 0 -0.028" rpy="0 0 0"/><geometry><cylinder radius="0.048" length="0.008"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0 0.0085" rpy="0 0 0"/><geometry><cylinder radius="0.046" length="0.073"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0.044 0 0.0025" rpy="0 1.62755 0"/><geometry><cylinder radius="0.04" length="0.08814"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0.088 -0.005 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.043" length="0.09"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0.088 0.04 0"/><geometry><sphere radius="0.043"/></geometry><material name="white"/></visual>
    <collision><origin xyz="0 0 0.0085" rpy="0 0 0"/><geometry><cylinder radius="0.046" length="0.073"/></geometry></collision>
    <collision><origin xyz="0.044 0 0.0025" rpy="0 1.62755 0"/><geometry><cylinder radius="0.04" length="0.08814"/></geometry></collision>
    <collision><origin xyz="0.088 -0.005 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.043" length="0.09"/></geometry></collision>
    <collision><origin xyz="0.088 0.04 0"/><geometry><sphere radius="0.043"/></geometry></collision>
  </link>
  <joint name="panda_joint7" type="revolute">
    <parent link="panda_link6"/>
    <child link="panda_link7"/>
    <origin xyz="0.088 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.8973" upper="2.8973" velocity="2.61" effort="12"/>
    <dynamics damping="0" friction="0.282445" smoothing_velocity="0.193498452012" velocity_shift="0.0035526"/>
  </joint>
  <link name="panda_link7">
    <inertial>
      <origin xyz="0.010517 -0.004252 0.061597" rpy="0 0 0"/>
      <mass value="0.735522"/>
      <inertia ixx="0.012516" ixy="-0.000428" ixz="-0.001196" iyy="0.010027" iyz="-0.000741" izz="0.004815"/>
    </inertial>
    <visual><origin xyz="0 0 0.0535" rpy="0 0 0"/><geometry><cylinder radius="0.045" length="0.007"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0 0.074" rpy="0 0 0"/><geometry><cylinder radius="0.044" length="0.042"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0 0.101" rpy="0 0 0"/><geometry><cylinder radius="0.0315" length="0.012"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.074" rpy="0 0 0"/><geometry><cylinder radius="0.044" length="0.042"/></geometry></collision>
    <collision><origin xyz="0 0 0.101" rpy="0 0 0"/><geometry><cylinder radius="0.0315" length="0.012"/></geometry></collision>
  </link>
  <joint name="panda_joint8" type="fixed">
    <parent link="panda_link7"/>
    <child link="panda_link8"/>
    <origin xyz="0 0 0.107" rpy="0 0 0"/>
  </joint>
  <link name="panda_link8"/>
  <robot_mechanics>
    <tip link="panda_link8"/>
    <home joint="panda_joint1" position="0"/>
    <home joint="panda_joint2" position="-0.785398"/>
    <home joint="panda_joint3" position="0"/>
    <home joint="panda_joint4" position="-2.356194"/>
    <home joint="panda_joint5" position="0"/>
    <home joint="panda_joint6" position="1.570796"/>
    <home joint="panda_joint7" position="0.785398"/>
  </robot_mechanics>
</robot>
