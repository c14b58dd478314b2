// Starts OpenGL with no window, on a GPU that CUDA has too.
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <cuda_gl_interop.h>

static bool start_opengl()
{
    auto list = (PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
    EGLDeviceEXT device;
    EGLint count = 0;
    if (!list || !list(1, &device, &count) || !count)
        return false;
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, nullptr);
    if (!eglInitialize(display, nullptr, nullptr) || !eglBindAPI(EGL_OPENGL_API))
        return false;
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, nullptr);
    unsigned gpus = 0;
    int gpu;
    return eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context) &&
           cudaGLGetDevices(&gpus, &gpu, 1, cudaGLDeviceListAll) == cudaSuccess && gpus;
}
