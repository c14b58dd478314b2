# The loader finds the rest by these paths, relative to itself.
set(PYTHON_DIR "${CMAKE_CURRENT_SOURCE_DIR}")
set(NATIVE_DIR "${TEXDUMP_NATIVE_DIR}")
configure_file(texdump-gdb.py.in ${PROJECT_BINARY_DIR}/texdump-gdb.py @ONLY)
