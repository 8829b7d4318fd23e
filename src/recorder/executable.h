/* executable.h - why a program may show none of its calls, where no plugin was there to tell */
#ifndef GW_EXECUTABLE_H
#define GW_EXECUTABLE_H

#include <stdbool.h>

/* Whether an MPI is linked into it. This reads the whole file, so ask only about a program that
 * recorded no MPI call. */
bool gw_executable_has_mpi(const char *path);

/* Whether it has CUDA kernels, and this node has nothing to run them. */
bool gw_executable_lacks_cuda_driver(const char *path);

/* Whether it surely does nothing that is traced: it has no MPI within it, needs only the C library,
 * and neither loads a library nor starts a program. */
bool gw_executable_is_self_contained(const char *path);

#endif
