// code_object.hip - the kernel that plain_hsa.c loads
extern "C" __attribute__((global)) void sim_sleep(unsigned long)
{
}
