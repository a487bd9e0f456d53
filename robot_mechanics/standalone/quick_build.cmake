# Each generator parses every definition again, and the wheels have no C++ client library.
if(PYTHON_ONLY)
  find_package(ament_cmake REQUIRED)
  find_package(rosidl_default_generators REQUIRED)
  list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "_cpp:")
endif()

# Most of the compiler's time goes into reading the same headers again for each message.
function(read_headers_once)
  foreach(part typesupport_c typesupport_fastrtps_c typesupport_fastrtps_cpp generator_py)
    set(target ${PROJECT_NAME}__rosidl_${part})
    if(TARGET ${target})
      set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    endif()
  endforeach()
  if(NOT PYTHON_ONLY)
    # These specialise templates that other files use, and so cannot be compiled as one.
    foreach(part typesupport_cpp typesupport_introspection_cpp)
      target_precompile_headers(${PROJECT_NAME}__rosidl_${part} PRIVATE
        <algorithm> <array> <memory> <sstream> <string> <vector>)
    endforeach()
  endif()
endfunction()

cmake_language(DEFER CALL read_headers_once)
