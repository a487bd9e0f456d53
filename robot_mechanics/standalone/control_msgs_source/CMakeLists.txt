cmake_minimum_required(VERSION 3.16)
project(control_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)

set(dependencies builtin_interfaces std_msgs trajectory_msgs)
foreach(dependency ${dependencies})
  find_package(${dependency} REQUIRED)
endforeach()

file(GLOB definitions RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS
  msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${definitions} DEPENDENCIES ${dependencies})

ament_export_dependencies(rosidl_default_runtime)
ament_package()
