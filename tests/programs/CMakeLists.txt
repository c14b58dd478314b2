# Each file here is one program to debug, built without optimisation unless its name ends in _o2.
set(has_gpu OFF)
if(EXISTS /dev/nvidiactl OR EXISTS /dev/dxg)
  set(has_gpu ON)
endif()
option(TEXDUMP_CUDA_PROGRAMS "Build the test programs that need a GPU" ${has_gpu})

file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
if(TEXDUMP_CUDA_PROGRAMS)
  set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}" CACHE FILEPATH "The CUDA compiler")
  set(CMAKE_CUDA_ARCHITECTURES OFF)
  enable_language(CUDA)
  file(GLOB cuda_sources CONFIGURE_DEPENDS *.cu)
  list(APPEND sources ${cuda_sources})
endif()

string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
foreach(language C CXX CUDA)
  set(CMAKE_${language}_FLAGS_${build_type} "")
endforeach()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
# The loader's search path alone decides between the real driver and the stand-in.
set(CMAKE_SKIP_BUILD_RPATH ON)

add_library(test_support STATIC ../support/program.c ../support/scene.c)
target_include_directories(test_support PUBLIC ../support)
target_include_directories(test_support SYSTEM PUBLIC ${STB_INCLUDE_DIR})
target_compile_options(test_support PUBLIC -g
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra>"
  $<$<COMPILE_LANGUAGE:CUDA>:-arch=$<IF:$<BOOL:${has_gpu}>,native,sm_75>>)
target_link_libraries(test_support PUBLIC CUDA::cuda_driver Threads::Threads ${CMAKE_DL_LIBS} m)
# Bound lazily, a program runs on the stand-in as long as it calls only what that has.
target_link_options(test_support PUBLIC LINKER:-z,lazy LINKER:--as-needed)

foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(program_${name} "${source}")
  set_target_properties(program_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(program_${name} PRIVATE test_support)
  if(name MATCHES "_o2$")
    target_compile_options(program_${name} PRIVATE -O2 $<$<COMPILE_LANGUAGE:CUDA>:-lineinfo>)
  else()
    target_compile_options(program_${name} PRIVATE -O0 $<$<COMPILE_LANGUAGE:CUDA>:-G>)
  endif()
endforeach()
