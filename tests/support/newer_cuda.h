/* Numbers that the headers of older Toolkits lack. */
#ifndef NEWER_CUDA_H
#define NEWER_CUDA_H

#define FORMAT_1010102 0x50
#define FORMAT_P016 0xa1
#define FORMAT_NV16 0xa2
#define FORMAT_P216 0xa4
#define ARRAY_OF_VIDEO 0x100

#endif
