// vulkan [early]: fills Vulkan images of every shape, and a buffer, and imports their memory into
// CUDA. With an argument, it destroys the first external memory before the kernel runs.
#include "shared_images.cuh"

#include <cstring>
#include <vulkan/vulkan.h>

#define VULKAN(call) REQUIRE((call) == VK_SUCCESS)

struct Image {
    VkFormat format;
    cudaChannelFormatDesc channels;
    bool cube;
    Shape shape;
};

constexpr auto UNSIGNED = cudaChannelFormatKindUnsigned;
constexpr cudaChannelFormatDesc RGBA = {8, 8, 8, 8, UNSIGNED};
// tests/gpu/test_graphics.py has the same list.
static const Image images[] = {
    {VK_FORMAT_R8G8B8A8_UNORM, RGBA, false, {500, 300, 0, 1, 1, 4}},
    {VK_FORMAT_R8G8B8A8_UNORM, RGBA, false, {100, 60, 0, 1, 5, 4}},
    {VK_FORMAT_R8_UNORM, {8, 0, 0, 0, UNSIGNED}, false, {132, 70, 0, 1, 1, 1}},
    {VK_FORMAT_R32G32B32A32_UINT, {32, 32, 32, 32, UNSIGNED}, false, {33, 21, 0, 1, 1, 16}},
    {VK_FORMAT_R8G8B8A8_UNORM, RGBA, false, {300, 0, 0, 1, 2, 4}},
    {VK_FORMAT_R8G8B8A8_UNORM, RGBA, false, {40, 24, 10, 1, 3, 4}},
    {VK_FORMAT_R8G8B8A8_UNORM, RGBA, false, {48, 20, 0, 5, 6, 4}},
    {VK_FORMAT_R8G8B8A8_UNORM, RGBA, true, {64, 64, 0, 6, 1, 4}},
    {VK_FORMAT_R8G8B8A8_UNORM, RGBA, true, {40, 40, 0, 12, 6, 4}},
    {VK_FORMAT_R8G8B8A8_UNORM, RGBA, false, {70, 0, 0, 3, 1, 4}},
};
constexpr int COUNT = sizeof images / sizeof *images;
constexpr auto SHARED = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
constexpr size_t STAGING_BYTES = 1 << 20;
constexpr size_t INNER_OFFSET = 3 << 16;

static VkPhysicalDevice gpu;
static VkDevice device;
static VkCommandBuffer commands;
static VkBuffer staging;
static void *staged;
static std::vector<cudaExternalMemory_t> imported;

static bool start_vulkan()
{
    VkApplicationInfo application{VK_STRUCTURE_TYPE_APPLICATION_INFO};
    application.apiVersion = VK_API_VERSION_1_2;
    VkInstanceCreateInfo instance_info{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    instance_info.pApplicationInfo = &application;
    VkInstance instance;
    VkPhysicalDevice gpus[16];
    uint32_t count = 16;
    if (vkCreateInstance(&instance_info, nullptr, &instance) != VK_SUCCESS ||
        vkEnumeratePhysicalDevices(instance, &count, gpus) < VK_SUCCESS)
        return false;
    cudaDeviceProp cudas;
    CUDA(cudaGetDeviceProperties(&cudas, 0));
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceIDProperties id{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
        VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &id};
        vkGetPhysicalDeviceProperties2(gpus[i], &all);
        if (!memcmp(id.deviceUUID, &cudas.uuid, VK_UUID_SIZE))
            gpu = gpus[i];
    }
    const float priority = 1;
    const char *extension = VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME;
    VkDeviceQueueCreateInfo queue{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO};
    queue.queueCount = 1;
    queue.pQueuePriorities = &priority;
    VkDeviceCreateInfo info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO};
    info.queueCreateInfoCount = info.enabledExtensionCount = 1;
    info.pQueueCreateInfos = &queue;
    info.ppEnabledExtensionNames = &extension;
    return gpu && vkCreateDevice(gpu, &info, nullptr, &device) == VK_SUCCESS;
}

static VkDeviceMemory allocate(const VkMemoryRequirements &needs, VkMemoryPropertyFlags flags,
                               const void *extension)
{
    VkPhysicalDeviceMemoryProperties kinds;
    vkGetPhysicalDeviceMemoryProperties(gpu, &kinds);
    VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, extension, needs.size};
    for (uint32_t &kind = info.memoryTypeIndex;
         !(needs.memoryTypeBits >> kind & 1) || ~kinds.memoryTypes[kind].propertyFlags & flags;)
        REQUIRE(++kind < kinds.memoryTypeCount);
    VkDeviceMemory memory;
    VULKAN(vkAllocateMemory(device, &info, nullptr, &memory));
    return memory;
}

// Allocates the memory of one image or buffer, and imports it into CUDA. With an offset, that is
// only a part of the memory, as under an allocator.
static VkDeviceMemory share(VkMemoryRequirements needs, VkImage image, VkBuffer owner,
                            size_t offset)
{
    needs.size += offset;
    VkMemoryDedicatedAllocateInfo dedicated{VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
                                            nullptr, image, owner};
    VkExportMemoryAllocateInfo exported{VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
                                        offset ? nullptr : &dedicated, SHARED};
    VkDeviceMemory memory = allocate(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, &exported);
    VkMemoryGetFdInfoKHR request{VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, nullptr, memory, SHARED};
    cudaExternalMemoryHandleDesc handle{cudaExternalMemoryHandleTypeOpaqueFd};
    handle.size = needs.size;
    handle.flags = offset ? 0 : cudaExternalMemoryDedicated;
    auto get_descriptor = (PFN_vkGetMemoryFdKHR)vkGetDeviceProcAddr(device, "vkGetMemoryFdKHR");
    VULKAN(get_descriptor(device, &request, &handle.handle.fd));
    CUDA(cudaImportExternalMemory(&imported.emplace_back(), &handle));
    return memory;
}

static VkBuffer make_buffer(const void *extension, VkMemoryRequirements *needs)
{
    VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, extension, 0, STAGING_BYTES,
                            VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer made;
    VULKAN(vkCreateBuffer(device, &info, nullptr, &made));
    vkGetBufferMemoryRequirements(device, made, needs);
    return made;
}

static void prepare_uploads()
{
    VkMemoryRequirements needs;
    staging = make_buffer(nullptr, &needs);
    VkDeviceMemory memory = allocate(
        needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, nullptr);
    VULKAN(vkBindBufferMemory(device, staging, memory, 0));
    VULKAN(vkMapMemory(device, memory, 0, STAGING_BYTES, 0, &staged));
    VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                 VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT};
    VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO};
    info.commandBufferCount = 1;
    VULKAN(vkCreateCommandPool(device, &pool, nullptr, &info.commandPool));
    VULKAN(vkAllocateCommandBuffers(device, &info, &commands));
}

// Stages the bytes, runs the commands that `record` gives, and waits for them.
template <typename Record>
static void upload(const std::vector<unsigned char> &bytes, Record record)
{
    memcpy(staged, bytes.data(), bytes.size());
    VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VULKAN(vkBeginCommandBuffer(commands, &begin));
    record();
    VULKAN(vkEndCommandBuffer(commands));
    VkSubmitInfo submission{VK_STRUCTURE_TYPE_SUBMIT_INFO};
    submission.commandBufferCount = 1;
    submission.pCommandBuffers = &commands;
    VkQueue queue;
    vkGetDeviceQueue(device, 0, 0, &queue);
    VULKAN(vkQueueSubmit(queue, 1, &submission, VK_NULL_HANDLE));
    VULKAN(vkQueueWaitIdle(queue));
}

static void fill_level(VkImage image, int index, unsigned level)
{
    const Shape &shape = images[index].shape;
    VkImageMemoryBarrier barrier{VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER};
    barrier.dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT;
    barrier.newLayout = VK_IMAGE_LAYOUT_GENERAL;
    barrier.srcQueueFamilyIndex = barrier.dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED;
    barrier.image = image;
    barrier.subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, level, 1, 0, shape.layers};
    VkBufferImageCopy copy{};
    copy.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, level, 0, shape.layers};
    copy.imageExtent = {shape.side(shape.width, level), shape.side(shape.height, level),
                        shape.side(shape.depth, level)};
    upload(bytes_of(index, shape, level), [&] {
        vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                             VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr, 0, nullptr, 1,
                             &barrier);
        vkCmdCopyBufferToImage(commands, staging, image, VK_IMAGE_LAYOUT_GENERAL, 1, &copy);
    });
}

static void share_image(int index)
{
    const auto &[format, channels, cube, shape] = images[index];
    VkExternalMemoryImageCreateInfo external{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO,
                                             nullptr, SHARED};
    VkImageCreateInfo info{VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, &external};
    info.flags = cube ? VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT : 0;
    info.imageType = shape.depth    ? VK_IMAGE_TYPE_3D
                     : shape.height ? VK_IMAGE_TYPE_2D
                                    : VK_IMAGE_TYPE_1D;
    info.format = format;
    info.extent = {shape.width, shape.side(shape.height, 0), shape.side(shape.depth, 0)};
    info.mipLevels = shape.levels;
    info.arrayLayers = shape.layers;
    info.samples = VK_SAMPLE_COUNT_1_BIT;
    info.usage =
        VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT;
    VkImage image;
    VkMemoryRequirements needs;
    VULKAN(vkCreateImage(device, &info, nullptr, &image));
    vkGetImageMemoryRequirements(device, image, &needs);
    size_t offset = index % 2 * INNER_OFFSET;
    VULKAN(vkBindImageMemory(device, image, share(needs, image, VK_NULL_HANDLE, offset), offset));
    for (unsigned level = 0; level < shape.levels; level++)
        fill_level(image, index, level);

    cudaExternalMemoryMipmappedArrayDesc mapping{offset};
    mapping.formatDesc = channels;
    mapping.extent = {shape.width, shape.height, shape.layers > 1 ? shape.layers : shape.depth};
    mapping.flags = cudaArraySurfaceLoadStore | (cube ? cudaArrayCubemap : 0) |
                    (shape.layers > (cube ? 6 : 1) ? cudaArrayLayered : 0);
    mapping.numLevels = shape.levels;
    CUDA(cudaExternalMemoryGetMappedMipmappedArray(&mipmapped[index], imported.back(), &mapping));
    CUDA(cudaGetMipmappedArrayLevel(&arrays[index], mipmapped[index], 0));
    make_objects(index, shape);
}

static unsigned char *share_buffer(int image, size_t offset)
{
    VkExternalMemoryBufferCreateInfo external{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
                                              nullptr, SHARED};
    VkMemoryRequirements needs;
    VkBuffer made = make_buffer(&external, &needs);
    VULKAN(vkBindBufferMemory(device, made, share(needs, VK_NULL_HANDLE, made, offset), offset));
    VkBufferCopy whole{0, 0, STAGING_BYTES};
    upload(bytes_of(image, images[image].shape, 0),
           [&] { vkCmdCopyBuffer(commands, staging, made, 1, &whole); });
    cudaExternalMemoryBufferDesc mapping{offset, STAGING_BYTES};
    void *mapped;
    CUDA(cudaExternalMemoryGetMappedBuffer(&mapped, imported.back(), &mapping));
    return static_cast<unsigned char *>(mapped);
}

int main(int argc, char **argv)
{
    if (!start_vulkan())
        return UNAVAILABLE;
    prepare_uploads();
    for (int i = 0; i < COUNT; i++)
        share_image(i);
    for (int i = 0; i < BUFFERS; i++)
        buffers[i] = share_buffer(i, i * INNER_OFFSET);
    ready();
    if (argc > 1 && !strcmp(argv[1], "early")) {
        CUDA(cudaDestroyExternalMemory(imported.front())); // early
        imported.erase(imported.begin());
    }
    check_first_texels(images[0].shape);
    for (int i = 0; i < COUNT; i++) {
        destroy_objects(i);
        CUDA(cudaFreeMipmappedArray(mipmapped[i]));
    }
    for (unsigned char *buffer : buffers)
        CUDA(cudaFree(buffer));
    for (cudaExternalMemory_t each : imported)
        CUDA(cudaDestroyExternalMemory(each));
    return puts("OK") < 0; // unregistered
}
