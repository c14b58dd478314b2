# The stand-in driver. It is never installed.
file(GLOB standin_sources CONFIGURE_DEPENDS standin/*.c)
add_library(standin_objects OBJECT ${standin_sources})
target_include_directories(standin_objects SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
# It fills in twins' notes, for which it asks the plugin for their sites.
target_include_directories(standin_objects PRIVATE ../driver ../nvrtc_kernels ../plugin/include)
target_compile_definitions(standin_objects PRIVATE TEXDUMP_PLUGIN="$<TARGET_FILE:texdump>")
set_target_properties(standin_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)

# Adds a build of the stand-in as FOLDER/libcuda.so.1. Any further arguments are added sources.
function(add_standin name folder)
  add_library(${name} SHARED ${ARGN} $<TARGET_OBJECTS:standin_objects>)
  target_include_directories(${name} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
  target_link_options(${name} PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic LINKER:-z,lazy)
  set_target_properties(${name} PROPERTIES
    OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

add_standin(standin standin)
foreach(version 535 550)
  add_standin(standin_${version} standin/${version})
  set(map "${CMAKE_CURRENT_SOURCE_DIR}/standin/${version}.map")
  target_link_options(standin_${version} PRIVATE "LINKER:--version-script=${map}")
  set_target_properties(standin_${version} PROPERTIES LINK_DEPENDS "${map}")
endforeach()

add_subdirectory(standin/compiler)
add_subdirectory(standin/records)
add_subdirectory(programs)
add_subdirectory(demo)
add_subdirectory(unit)
