# Each test_*.c here is one cmocka program, linked with the plugin's sources under sanitizers.
find_path(CMOCKA_INCLUDE_DIR cmocka.h)
find_library(CMOCKA_LIBRARY cmocka)
if(NOT CMOCKA_INCLUDE_DIR OR NOT CMOCKA_LIBRARY)
  message(STATUS "cmocka was not found, so the C unit tests are not built")
  return()
endif()

set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
add_library(texdump_sanitized STATIC EXCLUDE_FROM_ALL ${TEXDUMP_PLUGIN_SOURCES})
target_compile_options(texdump_sanitized PUBLIC ${sanitizers} -O1 -g -UNDEBUG)
# stb's JPEG encoder shifts bits into an int's sign, which GCC and clang define.
set_source_files_properties(${PROJECT_SOURCE_DIR}/plugin/texels/files/stb.c PROPERTIES
  COMPILE_OPTIONS -fno-sanitize=shift-base)
target_link_options(texdump_sanitized PUBLIC ${sanitizers})
# This path is where they find the module with libtiff and minizip.
target_link_options(texdump_sanitized PUBLIC
  LINKER:--disable-new-dtags LINKER:-rpath,${TEXDUMP_NATIVE_DIR})
add_dependencies(texdump_sanitized texdump_codecs)
target_link_libraries(texdump_sanitized PUBLIC texdump_dependencies ${CMOCKA_LIBRARY})
target_include_directories(texdump_sanitized SYSTEM PUBLIC ${CMOCKA_INCLUDE_DIR})

file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE texdump_sanitized)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
foreach(name fuzz fuzz_profiles)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE texdump_sanitized)
endforeach()
target_compile_definitions(test_without_python PRIVATE
  AGENT_PATH="$<TARGET_FILE:texdump_agent>" STANDIN_PATH="$<TARGET_SONAME_FILE:standin>")
target_link_libraries(test_without_python PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(test_without_python texdump_agent standin)
