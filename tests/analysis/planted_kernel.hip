// planted_kernel.hip - the one kernel of planted_gpu.c
#include <hip/hip_runtime.h>

// The simulator lets it last as long as it says.
__global__ void sim_sleep_flux(unsigned long)
{
}

extern "C" void launch_flux(unsigned long ns, hipStream_t stream)
{
    sim_sleep_flux<<<4, 64, 0, stream>>>(ns);
}
