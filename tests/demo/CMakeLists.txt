add_executable(gallery gallery.c paint.c)
target_link_libraries(gallery PRIVATE test_support)
set_target_properties(gallery PROPERTIES SKIP_BUILD_RPATH ON)
set_source_files_properties(gallery.c PROPERTIES COMPILE_OPTIONS -O0)

add_custom_target(demo DEPENDS
  gallery program_lifetimes standin texdump texdump_agent texdump_preload texdump_recorder
  texdump-helper)
