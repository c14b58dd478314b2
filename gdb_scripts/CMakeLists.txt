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
texdump_entry_points("${build}" "${scripts}" "${build}/${native}" "${build}" "${build}")

# Compiling the modules takes longer than all the rest of a short `texdump check`, and Python does
# it anew in each run where it may not write its cache, as in many containers. gdb's Python may be
# another version than the shell program's. If either fails, the only loss is that time.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS texdump/*.py)
set(compile "__import__('compileall').compile_dir('texdump', quiet=2)")
add_custom_command(OUTPUT compiled DEPENDS ${modules} VERBATIM
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  COMMAND python3 -c "${compile}" || true
  COMMAND gdb -nx -batch -ex "python ${compile}" || true
  COMMAND ${CMAKE_COMMAND} -E touch "${CMAKE_CURRENT_BINARY_DIR}/compiled")
add_custom_target(texdump_bytecode ALL DEPENDS compiled)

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
