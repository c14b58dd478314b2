find_package(CUDAToolkit 12.0 REQUIRED)
find_package(Threads REQUIRED)

find_package(ZLIB QUIET)
if(ZLIB_FOUND)
  find_package(OpenEXR 3.1 CONFIG QUIET)
endif()
find_path(STB_INCLUDE_DIR stb_image_write.h PATH_SUFFIXES stb)
find_path(ISAL_INCLUDE_DIR isa-l.h)
find_library(ISAL_LIBRARY isal)
find_path(LZ4_INCLUDE_DIR lz4.h)
find_library(LZ4_LIBRARY lz4)
find_path(ZSTD_INCLUDE_DIR zstd.h)
find_library(ZSTD_LIBRARY zstd)
find_path(MINIZIP_INCLUDE_DIR minizip/unzip.h)
find_library(MINIZIP_LIBRARY minizip)
find_path(TIFF_INCLUDE_DIR tiffio.h)
find_library(TIFF_LIBRARY tiff)
# Only libtiff 4.5 and later report errors to one file's owner. An older one counts as missing.
if(TIFF_INCLUDE_DIR)
  file(STRINGS "${TIFF_INCLUDE_DIR}/tiffio.h" tiff_is_new REGEX TIFFClientOpenExt)
endif()
if(NOT tiff_is_new)
  unset(TIFF_INCLUDE_DIR CACHE)
  unset(TIFF_LIBRARY CACHE)
endif()

# All at once, on a line that ./run reads.
set(missing "")
set(names stb isa-l isa-l zlib openexr lz4-c lz4-c zstd zstd libtiff libtiff minizip minizip)
set(results STB_INCLUDE_DIR ISAL_INCLUDE_DIR ISAL_LIBRARY ZLIB_FOUND OpenEXR_FOUND
  LZ4_INCLUDE_DIR LZ4_LIBRARY ZSTD_INCLUDE_DIR ZSTD_LIBRARY
  TIFF_INCLUDE_DIR TIFF_LIBRARY MINIZIP_INCLUDE_DIR MINIZIP_LIBRARY)
foreach(name result IN ZIP_LISTS names results)
  if(NOT ${result})
    list(APPEND missing ${name})
  endif()
endforeach()
if(missing)
  list(REMOVE_DUPLICATES missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "Missing libraries: ${missing}")
endif()

# Where the plugin and the helper look for these: beside themselves, then where they were found. It
# is the same in the build tree, where CMake would pad it with entries that mean the current folder.
get_target_property(openexr OpenEXR::OpenEXRCore LOCATION)
set(TEXDUMP_LIBRARY_PATH
  ${ISAL_LIBRARY} ${openexr} ${ZLIB_LIBRARY_RELEASE} ${LZ4_LIBRARY} ${ZSTD_LIBRARY} ${TIFF_LIBRARY}
  ${MINIZIP_LIBRARY})
list(TRANSFORM TEXDUMP_LIBRARY_PATH REPLACE "/[^/]*$" "")
list(PREPEND TEXDUMP_LIBRARY_PATH $ORIGIN)
list(REMOVE_ITEM TEXDUMP_LIBRARY_PATH "" ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
