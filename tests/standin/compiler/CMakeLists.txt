# A build of the stand-in that uses a separate PTX compiler, and two releases of that compiler.
set(own 700.1.2)
# The other release is the start of the driver's own, which must not count as a match.
set(other 700.1)

add_standin(standin_compiling driver driver.c)
target_compile_definitions(standin_compiling PRIVATE RELEASE="${own}")
set_target_properties(standin_compiling PROPERTIES VERSION ${own})

foreach(release ${own} ${other})
  add_library(standin_compiler_${release} SHARED compiler.c)
  target_compile_definitions(standin_compiler_${release} PRIVATE RELEASE="${release}")
  set_target_properties(standin_compiler_${release} PROPERTIES OUTPUT_NAME nvidia-ptxjitcompiler
    SOVERSION 1 VERSION ${release} LIBRARY_OUTPUT_DIRECTORY ${release})
endforeach()
