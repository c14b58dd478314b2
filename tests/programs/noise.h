/* Fills buffers from the start of a file of random bytes, so that NumPy can say what each holds. */
#ifndef NOISE_H
#define NOISE_H

#include "scene.h"

#include <cstdio>
#include <cstring>
#include <fstream>
#include <iterator>
#include <vector>

class Noise
{
    std::vector<char> bytes;
    std::vector<std::pair<CUdeviceptr, size_t>> uploads;

  public:
    explicit Noise(const char *path)
    {
        std::ifstream file(path, std::ios::binary);
        bytes.assign(std::istreambuf_iterator<char>(file), {});
    }

    const char *data() const
    {
        return bytes.data();
    }

    void fill(void *host, size_t size) const
    {
        std::memcpy(host, bytes.data(), size);
    }

    void upload(const void *device, size_t size)
    {
        uploads.emplace_back(reinterpret_cast<CUdeviceptr>(device), size);
        CHECK(cuMemcpyHtoD(uploads.back().first, bytes.data(), size));
    }

    template <typename T> T *on_device(size_t size)
    {
        CUdeviceptr address;
        CHECK(cuMemAlloc(&address, size));
        upload(reinterpret_cast<void *>(address), size);
        return reinterpret_cast<T *>(address);
    }

    /* The program's exit status: whether every upload is still as it was. */
    int verify() const
    {
        for (auto [address, size] : uploads) {
            std::vector<char> found(size);
            CHECK(cuMemcpyDtoH(found.data(), address, size));
            if (std::memcmp(found.data(), bytes.data(), size) != 0)
                return 1;
        }
        return std::puts("OK") < 0;
    }
};

template <typename T> T *copy_to_device(const T *values, size_t count = 1)
{
    CUdeviceptr address;
    CHECK(cuMemAlloc(&address, count * sizeof(T)));
    CHECK(cuMemcpyHtoD(address, values, count * sizeof(T)));
    return reinterpret_cast<T *>(address);
}

extern "C" __attribute__((noinline)) inline void ready(const void *b)
{
    asm volatile("" : : "r"(b) : "memory");
}

#endif
