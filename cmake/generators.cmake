# Message generation that works on a ROS installation and on the ROS wheels from PyPI.

# Sets VDSIM_ON_WHEELS. The wheels give themselves away: their default set loads no generator.
macro(vdsim_load_generators)
  find_package(rosidl_default_generators REQUIRED)
  set(VDSIM_ON_WHEELS OFF)
  if(NOT rosidl_generator_py_FOUND)
    set(VDSIM_ON_WHEELS ON)
    # Each of these builds on the ones before it.
    find_package(rosidl_generator_type_description REQUIRED)
    foreach(_stage generator typesupport_fastrtps typesupport_introspection typesupport)
      find_package(rosidl_${_stage}_c REQUIRED)
      find_package(rosidl_${_stage}_cpp REQUIRED)
    endforeach()
    find_package(rosidl_generator_py REQUIRED)
  endif()
endmacro()

# Generates every file in msg/. The arguments are the packages that the messages use.
macro(vdsim_generate_messages)
  file(GLOB _messages RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg)
  rosidl_generate_interfaces(${PROJECT_NAME} ${_messages} DEPENDENCIES ${ARGN})
  if(VDSIM_ON_WHEELS)
    _vdsim_forget_absent_include_folders()
  endif()
endmacro()

# The wheels' targets list folders of the machine that built them, which CMake refuses.
function(_vdsim_forget_absent_include_folders)
  get_directory_property(imported IMPORTED_TARGETS)
  foreach(target IN LISTS imported)
    get_property(folders TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
    foreach(folder IN LISTS folders)
      if(IS_ABSOLUTE "${folder}" AND NOT EXISTS "${folder}")
        list(REMOVE_ITEM folders "${folder}")
        set_property(TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES "${folders}")
      endif()
    endforeach()
  endforeach()
endfunction()
