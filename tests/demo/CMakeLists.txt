add_executable(gallery gallery.c paint.c)
# The demo and the walk-through name these files' variables, which must not be optimised out.
set_source_files_properties(gallery.c stages.c PROPERTIES COMPILE_OPTIONS -O0)

add_executable(stages stages.c kernels.c paint.c)
texdump_embed(stages stages_source
  ${CMAKE_CURRENT_SOURCE_DIR}/bugs.h ${CMAKE_CURRENT_SOURCE_DIR}/stages.cuh)
target_compile_definitions(stages PRIVATE NVRTC_PATH="${CUDA_nvrtc_LIBRARY}")

foreach(name gallery stages)
  target_link_libraries(${name} PRIVATE test_support)
  set_target_properties(${name} PROPERTIES SKIP_BUILD_RPATH ON)
endforeach()

add_custom_target(demo DEPENDS
  gallery stages program_lifetimes standin standin_901 texdump texdump_agent texdump_preload
  texdump_recorder texdump-helper)
