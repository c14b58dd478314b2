# For the two headers that need no library: arithmetic.h and clock.h.
include_directories(../plugin/base)

# The calls that the agent and the helper make.
file(GLOB sources CONFIGURE_DEPENDS *.c)
set(recorder_sources area.c call_table.c launch.c)
list(TRANSFORM recorder_sources PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
list(REMOVE_ITEM sources ${recorder_sources})
add_library(texdump_driver OBJECT ${sources})
target_include_directories(texdump_driver PUBLIC . ../nvrtc_kernels)
target_include_directories(texdump_driver SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(texdump_driver PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

add_library(texdump_agent SHARED agent/agent.c agent/sanitizers.c agent/threads.c)
target_link_libraries(texdump_agent PRIVATE texdump_driver)
# Bound at load time, so that no request has to enter the loader.
target_link_options(texdump_agent PRIVATE LINKER:--no-undefined LINKER:-z,now)
set_target_properties(texdump_agent PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TEXDUMP_NATIVE_DIR})

# It is not linked with the C library, so that it asks for no symbol versions and loads beside any.
file(GLOB sources CONFIGURE_DEPENDS preload/*.c)
add_library(texdump_preload SHARED ${sources})
target_link_libraries(texdump_preload PRIVATE -Wl,--no-as-needed -l:libdl.so.2)
target_link_options(texdump_preload PRIVATE -nostdlib)

file(GLOB sources CONFIGURE_DEPENDS recorder/*.c)
add_library(texdump_recorder SHARED ${sources} ${recorder_sources} preload/library.c)
target_include_directories(texdump_recorder PRIVATE . ../nvrtc_kernels)
target_include_directories(texdump_recorder SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(texdump_recorder PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(texdump_recorder PRIVATE LINKER:--no-undefined LINKER:--hash-style=gnu
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/recorder/exports.map")

foreach(library texdump_preload texdump_recorder)
  target_compile_options(${library} PRIVATE
    -O2 -fno-stack-protector -U_FORTIFY_SOURCE -fno-strict-aliasing -Wno-pedantic -Wno-vla)
  target_link_options(${library} PRIVATE LINKER:-z,now)
  set_target_properties(${library} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TEXDUMP_NATIVE_DIR})
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS helper/*.c)
add_executable(texdump-helper ${sources})
target_link_libraries(texdump-helper PRIVATE texdump_driver texdump_kernels)
# NVRTC is looked for in these too, after LD_LIBRARY_PATH.
set_target_properties(texdump-helper PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${TEXDUMP_NATIVE_DIR}
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "${TEXDUMP_LIBRARY_PATH};${CUDAToolkit_LIBRARY_DIR};/usr/local/cuda/lib64")
