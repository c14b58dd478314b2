# Writes the loader and the shell program. Each finds the rest by paths relative to itself.
function(texdump_entry_points destination python_dir native_dir loader_dir program_dir)
  file(RELATIVE_PATH PYTHON_DIR "${loader_dir}" "${python_dir}")
  file(RELATIVE_PATH NATIVE_DIR "${loader_dir}" "${native_dir}")
  configure_file(texdump-gdb.py.in "${destination}/texdump-gdb.py" @ONLY)

  file(RELATIVE_PATH PYTHON_DIR "${program_dir}" "${python_dir}")
  file(RELATIVE_PATH NATIVE_DIR "${program_dir}" "${native_dir}")
  file(RELATIVE_PATH LOADER "${program_dir}" "${loader_dir}/texdump-gdb.py")
  configure_file(texdump.in "${destination}/texdump" @ONLY FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
endfunction()

# They resolve symbolic links to themselves, so the paths between them must be real ones.
file(REAL_PATH "${PROJECT_BINARY_DIR}" build)
file(REAL_PATH "${CMAKE_CURRENT_SOURCE_DIR}" scripts)
file(RELATIVE_PATH native "${PROJECT_BINARY_DIR}" "${TEXDUMP_NATIVE_DIR}")
set(linked "${build}/python")
texdump_entry_points("${build}" "${linked}" "${build}/${native}" "${build}" "${build}")

# The build tree runs the package through a link to each file. So an edit takes effect at once, and
# Python keeps its caches out of the source tree.
file(GLOB_RECURSE package CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
  texdump/*.py texdump/*.js texdump/*.css texdump/*.html)
file(REMOVE_RECURSE "${linked}")
foreach(name IN LISTS package)
  get_filename_component(folder "${linked}/${name}" DIRECTORY)
  file(MAKE_DIRECTORY "${folder}")
  file(RELATIVE_PATH source "${folder}" "${scripts}/${name}")
  file(CREATE_LINK "${source}" "${linked}/${name}" SYMBOLIC)
endforeach()

# Compiling the modules takes longer than all the rest of a short `texdump check`, and Python does
# it anew in each run where it may not write its cache, as in many containers. gdb's Python may be
# another version than the shell program's. If either fails, the only loss is that time.
set(compile "__import__('compileall').compile_dir('texdump', quiet=2)")
add_custom_command(OUTPUT "${linked}/compiled" DEPENDS ${package} VERBATIM
  WORKING_DIRECTORY "${linked}"
  COMMAND python3 -c "${compile}" || true
  COMMAND gdb -nx -batch -ex "python ${compile}" || true
  COMMAND ${CMAKE_COMMAND} -E touch compiled)
add_custom_target(texdump_bytecode ALL DEPENDS "${linked}/compiled")

set(share share/texdump)
set(native lib/texdump)
set(staged "${CMAKE_CURRENT_BINARY_DIR}/installed")
texdump_entry_points("${staged}" /${share} /${native} /${share} /bin)

install(PROGRAMS "${staged}/texdump" DESTINATION bin)
install(FILES "${staged}/texdump-gdb.py" DESTINATION ${share})
install(DIRECTORY texdump DESTINATION ${share}
  PATTERN __pycache__ EXCLUDE PATTERN .eslintrc.json EXCLUDE)
install(TARGETS texdump texdump_codecs texdump_agent texdump_preload texdump_recorder texdump-helper
  LIBRARY DESTINATION ${native} RUNTIME DESTINATION ${native})
