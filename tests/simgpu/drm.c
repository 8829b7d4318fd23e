/* drm.c - the few libdrm calls that the thunk and the runtime make for a GPU's name and clock rate.
 */
#include "sim.h"

#include <libdrm/amdgpu.h>
#include <libdrm/amdgpu_drm.h>
#include <unistd.h>

struct amdgpu_device {
    char unused;
};

SIM_EXPORT int drmOpenRender(int minor)
{
    return (unsigned)minor - SIM_FIRST_RENDER_MINOR < sim_config()->gpus ? memory_open_device()
                                                                         : -1;
}

SIM_EXPORT int drmClose(int fd)
{
    return close(fd);
}

SIM_EXPORT int amdgpu_device_initialize(int fd, uint32_t *major, uint32_t *minor,
                                        amdgpu_device_handle *handle)
{
    static struct amdgpu_device device;
    *major = 3;
    *minor = 49;
    *handle = &device;
    return memory_is_device(fd) ? 0 : -1;
}

SIM_EXPORT int amdgpu_device_deinitialize(amdgpu_device_handle handle)
{
    (void)handle;
    return 0;
}

SIM_EXPORT int amdgpu_device_get_fd(amdgpu_device_handle handle)
{
    (void)handle;
    return memory_open_device();
}

SIM_EXPORT const char *amdgpu_get_marketing_name(amdgpu_device_handle handle)
{
    (void)handle;
    return "Simulated gfx90a";
}

SIM_EXPORT int amdgpu_query_gpu_info(amdgpu_device_handle handle, struct amdgpu_gpu_info *info)
{
    (void)handle;
    *info = (struct amdgpu_gpu_info){
        .asic_id = SIM_DEVICE_ID,
        .family_id = AMDGPU_FAMILY_AI,
        .gpu_counter_freq = SIM_GPU_CLOCK_HZ / 1000,
    };
    return 0;
}
