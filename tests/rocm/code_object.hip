// code_object.hip - a kernel that programs load from a file; the build names it by KERNEL
extern "C" __attribute__((global)) void KERNEL(unsigned long)
{
}
