// kernel_names.hip - kernels whose names need care; compiled with -fgpu-rdc
#include <hip/hip_runtime.h>

static __global__ void of_this_file(int)
{
}

namespace
{
__global__ void anonymous(float *)
{
}
} // namespace

__global__ void mscclKernel_Sum_float_Simple_false()
{
}

int main(int argc, char **)
{
    if (argc > 1) {
        mscclKernel_Sum_float_Simple_false<<<1, 1>>>();
    } else {
        of_this_file<<<1, 1>>>(0);
        anonymous<<<1, 1>>>(nullptr);
    }
    return hipDeviceSynchronize() != hipSuccess;
}
