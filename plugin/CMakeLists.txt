add_library(texdump_dependencies INTERFACE)
target_include_directories(texdump_dependencies INTERFACE
  . include base ../driver ../nvrtc_kernels)
target_include_directories(texdump_dependencies SYSTEM INTERFACE
  ${STB_INCLUDE_DIR} ${ISAL_INCLUDE_DIR} ${LZ4_INCLUDE_DIR} ${ZSTD_INCLUDE_DIR}
  ${TIFF_INCLUDE_DIR} ${MINIZIP_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(texdump_dependencies INTERFACE
  ${ISAL_LIBRARY} ${LZ4_LIBRARY} ${ZSTD_LIBRARY} OpenEXR::OpenEXRCore ZLIB::ZLIB Threads::Threads m
  ${CMAKE_DL_LIBS})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/codecs_module[.]c$")
# These are built into the libraries that run in the program too.
foreach(shared translate.c area.c call_table.c launch.c)
  list(APPEND sources ${PROJECT_SOURCE_DIR}/driver/${shared})
endforeach()
file(GLOB headers CONFIGURE_DEPENDS include/*.h)
file(GLOB profiles CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/profiles/*.profile)
add_library(texdump_profiles STATIC)
texdump_embed(texdump_profiles td_shipped_profiles ${profiles})
add_library(texdump_noting STATIC)
texdump_embed(texdump_noting td_noting_ptx ${PROJECT_SOURCE_DIR}/nvrtc_kernels/noting.ptx)
target_link_libraries(texdump_dependencies INTERFACE texdump_profiles texdump_noting)
set(TEXDUMP_PLUGIN_SOURCES ${sources} PARENT_SCOPE)

add_library(texdump SHARED ${sources})
texdump_embed(texdump td_declarations ${TEXDUMP_PROTOCOL_HEADERS} ${headers})
target_link_libraries(texdump PRIVATE texdump_dependencies)
# GCC vectorises a loop that compares floats only with this. Results are the same.
target_compile_options(texdump PRIVATE -fno-trapping-math)

# The plugin loads this only for a file that needs it; see texels/files/codecs.h.
add_library(texdump_codecs MODULE texels/files/codecs_module.c)
target_link_libraries(texdump_codecs PRIVATE texdump_dependencies ${TIFF_LIBRARY} ${MINIZIP_LIBRARY})
add_dependencies(texdump texdump_codecs)

foreach(library texdump texdump_codecs)
  # gdb exports its own copies of zlib's and other functions; calls inside the plugin stay inside.
  target_link_options(${library} PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic)
  # The older kind of search path also serves for the libraries' own libraries.
  target_link_options(${library} PRIVATE LINKER:--as-needed LINKER:--disable-new-dtags)
  set_target_properties(${library} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${TEXDUMP_NATIVE_DIR}
    BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "${TEXDUMP_LIBRARY_PATH}")
endforeach()
