find_package(ZLIB REQUIRED)
find_path(STB_INCLUDE_DIR stb_image_write.h PATH_SUFFIXES stb REQUIRED)
find_path(ISAL_INCLUDE_DIR isa-l.h REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)
find_path(OPENEXR_INCLUDE_DIR OpenEXR/openexr.h REQUIRED)
find_library(OPENEXR_CORE_LIBRARY OpenEXRCore REQUIRED)

add_library(texdump_dependencies INTERFACE)
target_include_directories(texdump_dependencies INTERFACE
  . include core ../driver ../nvrtc_kernels)
target_include_directories(texdump_dependencies SYSTEM INTERFACE
  ${STB_INCLUDE_DIR} ${ISAL_INCLUDE_DIR} ${OPENEXR_INCLUDE_DIR} ${OPENEXR_INCLUDE_DIR}/OpenEXR
  ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(texdump_dependencies INTERFACE
  ${ISAL_LIBRARY} ${OPENEXR_CORE_LIBRARY} ZLIB::ZLIB Threads::Threads m)

file(GLOB sources CONFIGURE_DEPENDS */*.c)
list(APPEND sources ${PROJECT_SOURCE_DIR}/driver/translate.c)
file(GLOB headers CONFIGURE_DEPENDS include/*.h)
set(TEXDUMP_PLUGIN_SOURCES ${sources} PARENT_SCOPE)

add_library(texdump SHARED ${sources})
texdump_embed(texdump td_declarations ${TEXDUMP_PROTOCOL_HEADERS} ${headers})
target_link_libraries(texdump PRIVATE texdump_dependencies)
# gdb exports its own copies of zlib's and other functions; calls inside the plugin stay inside.
target_link_options(texdump PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic)
set_target_properties(texdump PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TEXDUMP_NATIVE_DIR})
# GCC vectorises a loop that compares floats only with this. Results are the same.
target_compile_options(texdump PRIVATE -fno-trapping-math)
