# Installs a script that runs a Python module, or bare Python when MODULE is empty, in the
# environment that holds our dependencies.
function(vdsim_install_executable NAME MODULE DESTINATION)
  if(VDSIM_UNDER_PIP)
    # A wheel cannot know its prefix, so the script looks beside itself.
    set(PREFERRED_PYTHON [["$(dirname "$0")/../../bin/python"]])
    set(FALLBACK_PYTHON python3)
  else()
    _vdsim_shell_quote(PREFERRED_PYTHON "${CMAKE_CURRENT_SOURCE_DIR}/.deps/bin/python")
    _vdsim_shell_quote(FALLBACK_PYTHON "${Python3_EXECUTABLE}")
  endif()
  if(MODULE)
    set(MODULE_ARGUMENTS "-m ${MODULE} ")
  endif()
  set(script "${CMAKE_CURRENT_BINARY_DIR}/executables/${NAME}")
  configure_file(cmake/executable.sh.in "${script}" @ONLY
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
      WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS "${script}" DESTINATION ${DESTINATION})
endfunction()

function(_vdsim_shell_quote OUT TEXT)
  string(REPLACE "'" [['\'']] escaped "${TEXT}")
  set(${OUT} "'${escaped}'" PARENT_SCOPE)
endfunction()
