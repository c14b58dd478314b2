cmake_minimum_required(VERSION 3.20)
# C++ is for OpenEXR's CMake package and for some tests.
project(texdump VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "See what a CUDA texture holds, from gdb or cuda-gdb")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wstrict-prototypes;-Wvla>")
option(TEXDUMP_WERROR "Treat warnings as errors" OFF)
if(TEXDUMP_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-Werror>)
endif()
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME texdump)

include(cmake/dependencies.cmake)
include(cmake/embed.cmake)

# The plugin, the agent and the helper stay together, in the build tree and installed.
set(TEXDUMP_NATIVE_DIR "${PROJECT_BINARY_DIR}/lib")

# Any change to these gives the protocol a new version.
set(TEXDUMP_PROTOCOL_HEADERS
  driver/description.h driver/event.h driver/launch.h driver/protocol.h driver/watch.h
  driver/area.h driver/coverage.h driver/observation.h driver/observing.h nvrtc_kernels/fetch_job.h)
list(TRANSFORM TEXDUMP_PROTOCOL_HEADERS PREPEND "${PROJECT_SOURCE_DIR}/")
set(digest "")
foreach(header IN LISTS TEXDUMP_PROTOCOL_HEADERS
        ITEMS "${PROJECT_SOURCE_DIR}/driver/journal.h" "${PROJECT_SOURCE_DIR}/driver/old_drivers.h"
              "${PROJECT_SOURCE_DIR}/driver/area.h")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
  file(READ "${header}" text)
  string(SHA256 digest "${digest}${text}")
endforeach()
string(SUBSTRING "${digest}" 0 8 digest)
add_compile_definitions(TD_PROTOCOL_VERSION=0x${digest}U TD_RELEASE="${PROJECT_VERSION}")

add_subdirectory(plugin)
add_subdirectory(driver)
add_subdirectory(nvrtc_kernels)
add_subdirectory(gdb_scripts)
include(cmake/package.cmake)

option(BUILD_TESTING "Build the tests and the demo" ON)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
