cmake_minimum_required(VERSION 3.21)
project(vdsim_ros C CXX)

option(VDSIM_UNDER_PIP "setup.py drives this build and installs the Python sources itself" OFF)

include(cmake/generators.cmake)
find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
vdsim_load_generators()
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)
vdsim_generate_messages(geometry_msgs std_msgs)

# On a real installation a stand-in could shadow a package that the user installs later.
if(VDSIM_ON_WHEELS)
  include(cmake/stand_ins.cmake)
  vdsim_add_stand_in(tf2_msgs geometry_msgs)
  vdsim_add_stand_in(ackermann_msgs std_msgs)
  vdsim_add_stand_in(autoware_control_msgs builtin_interfaces)
  vdsim_add_stand_in(autoware_vehicle_msgs std_msgs)
  vdsim_add_stand_in(simulation_interfaces geometry_msgs)
endif()

include(cmake/executables.cmake)
foreach(node sim vds1_bridge nmea_bridge view)
  vdsim_install_executable(${node} "vdsim_ros.ros.main ${node}" lib/${PROJECT_NAME})
endforeach()
vdsim_install_executable(python "" lib/${PROJECT_NAME})

if(NOT VDSIM_UNDER_PIP)
  vdsim_install_executable(vdsim-ros vdsim_ros.cli bin)
  # The generator has claimed the Python package of this name, so the sources join its folder.
  install(DIRECTORY vdsim_ros/ DESTINATION "${PYTHON_INSTALL_DIR}/${PROJECT_NAME}"
    PATTERN "__pycache__" EXCLUDE PATTERN "*.pyc" EXCLUDE)
endif()
install(DIRECTORY config examples launch resource DESTINATION share/${PROJECT_NAME}
  PATTERN "__pycache__" EXCLUDE PATTERN "*.pyc" EXCLUDE)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
