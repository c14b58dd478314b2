# `cpack` in the build folder writes a .tar.gz and, where dpkg is at hand, a .deb.
install(DIRECTORY docs DESTINATION share/doc/texdump)
install(FILES LICENSE DESTINATION share/doc/texdump RENAME copyright)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/texdump OPTIONAL)

# The libraries that not every Linux has go beside the plugin. A .deb depends on them instead.
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES LIBRARIES "$<TARGET_FILE:texdump>" "$<TARGET_FILE:texdump_codecs>"
    RESOLVED_DEPENDENCIES_VAR libraries CONFLICTING_DEPENDENCIES_PREFIX doubled
    PRE_EXCLUDE_REGEXES "^(ld-.*|lib(c|m|dl|rt|pthread|gcc_s|stdc..))[.]so")
  foreach(name IN LISTS doubled_FILENAMES)
    list(GET doubled_${name} 0 first)
    list(APPEND libraries "${first}")
  endforeach()
  file(INSTALL ${libraries} DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/texdump" FOLLOW_SYMLINK_CHAIN)
  ]] COMPONENT libraries)
set(CPACK_PROJECT_CONFIG_FILE "${CMAKE_CURRENT_LIST_DIR}/generators.cmake")

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_CONTACT "The texdump developers")
set(CPACK_PACKAGE_DESCRIPTION
  "Commands for gdb and cuda-gdb that write a CUDA texture to a picture or a data file,\n"
  "describe it and compare it, at any stop of an unmodified program.")
string(JOIN "" CPACK_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The driver and NVRTC are found at run time, and often come from outside the package manager.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "python3 (>= 3.8)")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gdb (>= 12)")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
  "${CMAKE_CURRENT_LIST_DIR}/debian/postinst" "${CMAKE_CURRENT_LIST_DIR}/debian/prerm")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
