# A build of the stand-in that uses a separate PTX compiler, and two releases of that compiler.
set(own 700.1.2)
add_library(standin_compiling SHARED $<TARGET_OBJECTS:standin_objects> driver.c)
target_compile_definitions(standin_compiling PRIVATE RELEASE="${own}")
target_include_directories(standin_compiling SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(standin_compiling PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
target_link_options(standin_compiling PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic)
set_target_properties(standin_compiling PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 VERSION ${own} LIBRARY_OUTPUT_DIRECTORY driver)

foreach(release ${own} 700.1)
  add_library(standin_compiler_${release} SHARED compiler.c)
  target_compile_definitions(standin_compiler_${release} PRIVATE RELEASE="${release}")
  set_target_properties(standin_compiler_${release} PROPERTIES OUTPUT_NAME nvidia-ptxjitcompiler
    SOVERSION 1 VERSION ${release} LIBRARY_OUTPUT_DIRECTORY ${release})
endforeach()
