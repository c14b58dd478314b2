# The stand-in driver. It is never installed.
file(GLOB standin_sources CONFIGURE_DEPENDS standin/*.c)
add_library(standin_objects OBJECT ${standin_sources})
target_include_directories(standin_objects SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
set_target_properties(standin_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
foreach(name standin standin_old)
  string(REPLACE "_" "/" folder ${name})
  add_library(${name} SHARED $<TARGET_OBJECTS:standin_objects>)
  target_link_libraries(${name} PRIVATE Threads::Threads)
  target_link_options(${name} PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic LINKER:-z,lazy)
  set_target_properties(${name} PROPERTIES
    OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder})
endforeach()
target_link_options(standin_old PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/standin/old.map")

add_subdirectory(standin/records)
add_subdirectory(programs)
add_subdirectory(demo)
add_subdirectory(unit)
