/*
 * libtiff and minizip are reached through this table. They bring a dozen libraries with them, so
 * they are linked to a module of their own, libtexdump_codecs.so, which is loaded for the first
 * .tif or .npz file. No other dump waits for them, or fails if one clashes with the debugger's.
 */
#ifndef TD_CODECS_H
#define TD_CODECS_H

#include "td_base.h"

#include <minizip/unzip.h>
#include <tiffio.h>

#define TD_CODEC_FUNCTIONS(EACH)                                                                   \
    EACH(TIFFCleanup)                                                                              \
    EACH(TIFFClientOpenExt)                                                                        \
    EACH(TIFFCurrentDirOffset)                                                                     \
    EACH(TIFFFindCODEC)                                                                            \
    EACH(TIFFGetField)                                                                             \
    EACH(TIFFGetFieldDefaulted)                                                                    \
    EACH(TIFFIsCODECConfigured)                                                                    \
    EACH(TIFFIsTiled)                                                                              \
    EACH(TIFFLastDirectory)                                                                        \
    EACH(TIFFOpenOptionsAlloc)                                                                     \
    EACH(TIFFOpenOptionsFree)                                                                      \
    EACH(TIFFOpenOptionsSetErrorHandlerExtR)                                                       \
    EACH(TIFFOpenOptionsSetMaxSingleMemAlloc)                                                      \
    EACH(TIFFOpenOptionsSetWarningHandlerExtR)                                                     \
    EACH(TIFFReadDirectory)                                                                        \
    EACH(TIFFReadEncodedStrip)                                                                     \
    EACH(TIFFReadEncodedTile)                                                                      \
    EACH(TIFFSetField)                                                                             \
    EACH(TIFFSetSubDirectory)                                                                      \
    EACH(TIFFWriteDirectory)                                                                       \
    EACH(TIFFWriteRawStrip)                                                                        \
    EACH(unzClose)                                                                                 \
    EACH(unzCloseCurrentFile)                                                                      \
    EACH(unzGetCurrentFileInfo64)                                                                  \
    EACH(unzGetGlobalInfo64)                                                                       \
    EACH(unzGoToFirstFile)                                                                         \
    EACH(unzGoToNextFile)                                                                          \
    EACH(unzOpen64)                                                                                \
    EACH(unzOpenCurrentFile)                                                                       \
    EACH(unzReadCurrentFile)

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define TD_CODEC_FIELD(name) __typeof__(name) *name;
struct td_codecs {
    TD_CODEC_FUNCTIONS(TD_CODEC_FIELD)
};

/* Loads the module if need be. It stays for the rest of the process. */
struct td_error *td_codecs_load(const struct td_codecs **codecs);

#endif
