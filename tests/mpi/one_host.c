/* one_host.c - linked into a program, lets UCX connect the private Slurm's nodes over loopback,
 * which it refuses between hosts whose boot ids differ */
#include <stdint.h>

uint64_t ucs_get_system_id(void)
{
    return 1;
}
