"""A small URDF to damage and vary in tests."""

INERTIAL = (
    '<inertial><origin xyz="0.2 0 0"/><mass value="2"/>'
    '<inertia ixx="0.01" ixy="0" ixz="0" iyy="0.02" iyz="0" izz="0.02"/></inertial>'
)
LIMIT = '<limit lower="-2" upper="2" velocity="3" effort="80"/>'

# A shoulder and an elbow in the x-z plane, then a finger that slides and one that mimics it.
ARM = f"""<robot name="arm">
  <!-- © Zoë -->
  <link name="base"/>
  <link name="upper">{INERTIAL}</link>
  <link name="avant-bras_é">{INERTIAL}</link>
  <link name="hand"/>
  <link name="left">{INERTIAL}</link>
  <link name="right">{INERTIAL}</link>
  <joint name="shoulder" type="revolute">
    <parent link="base"/><child link="upper"/><origin xyz="0 0 0.3"/><axis xyz="0 1 0"/>{LIMIT}
    <dynamics damping="0.5" friction="1.5"/>
  </joint>
  <joint name="elbow" type="continuous">
    <parent link="upper"/><child link="avant-bras_é"/><origin xyz="0.4 0 0"/><axis xyz="0 1 0"/>
  </joint>
  <joint name="wrist" type="fixed">
    <parent link="avant-bras_é"/><child link="hand"/><origin xyz="0.3 0 0"/>
  </joint>
  <joint name="grip" type="prismatic">
    <parent link="hand"/><child link="left"/><axis xyz="0 1 0"/>
    <limit lower="0.01" upper="0.04" velocity="0" effort="-1"/>
  </joint>
  <joint name="follower" type="prismatic">
    <parent link="hand"/><child link="right"/><axis xyz="0 1 0"/>
    <limit lower="-0.04" upper="0" velocity="1" effort="9"/><mimic joint="grip" multiplier="-1"/>
  </joint>
</robot>
"""


def changed(old, new, text=ARM):
    assert old in text
    return text.replace(old, new, 1)
