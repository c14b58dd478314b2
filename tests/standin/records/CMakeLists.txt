# The stand-ins that keep records. They differ only in build.c's two numbers.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/build.c$")
add_library(standin_records OBJECT ${sources})
target_include_directories(standin_records SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
set_target_properties(standin_records PROPERTIES POSITION_INDEPENDENT_CODE ON)

function(add_shuffled_standin version architecture)
  set(name standin_${version})
  add_standin(${name} ${CMAKE_CURRENT_BINARY_DIR}/../${version}
    build.c $<TARGET_OBJECTS:standin_records>)
  target_compile_definitions(${name} PRIVATE SEED=${version} ARCHITECTURE=${architecture})
  target_link_options(${name} PRIVATE LINKER:--build-id)
  set_target_properties(${name} PROPERTIES VERSION ${version}.1.2)
endfunction()
add_shuffled_standin(901 86)
add_shuffled_standin(902 121)
