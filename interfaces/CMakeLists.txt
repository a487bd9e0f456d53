cmake_minimum_required(VERSION 3.16)
project(robot_mechanics_interfaces)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)

set(dependencies builtin_interfaces geometry_msgs sensor_msgs shape_msgs std_msgs trajectory_msgs)
foreach(dependency ${dependencies})
  find_package(${dependency} REQUIRED)
endforeach()

file(GLOB definitions RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS
  msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${definitions} DEPENDENCIES ${dependencies})

ament_export_dependencies(rosidl_default_runtime)
ament_package()
