# The stand-in driver. It is never installed.
file(GLOB standin_sources CONFIGURE_DEPENDS standin/*.c)
add_library(standin SHARED ${standin_sources})
target_include_directories(standin SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(standin PRIVATE Threads::Threads)
target_link_options(standin PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic LINKER:-z,lazy)
set_target_properties(standin PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY standin)

add_subdirectory(programs)
add_subdirectory(demo)
add_subdirectory(unit)
