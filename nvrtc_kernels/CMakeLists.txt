add_library(texdump_kernels STATIC cache.c compile.c)
texdump_embed(texdump_kernels td_fetch_source ${CMAKE_CURRENT_SOURCE_DIR}/fetch.cu)
texdump_embed(texdump_kernels td_fetch_header ${CMAKE_CURRENT_SOURCE_DIR}/fetch_job.h)
target_compile_definitions(texdump_kernels PRIVATE
  TD_NVRTC_SONAME="libnvrtc.so.${CUDAToolkit_VERSION_MAJOR}")
target_include_directories(texdump_kernels SYSTEM PRIVATE ${ISAL_INCLUDE_DIR})
target_link_libraries(texdump_kernels PRIVATE texdump_driver ${ISAL_LIBRARY})
