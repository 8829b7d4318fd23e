/* calls.h - the few MPI functions that the parts use, declared so as to suit every ABI */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

typedef uintptr_t comm;
typedef int barrier_function(comm world);
typedef int size_function(comm world, int *size);

int MPI_Init(int *argc, char ***argv), MPI_Finalize(void), MPI_Initialized(int *flag);
int PMPI_Finalize(void);
barrier_function MPI_Barrier, PMPI_Barrier;
size_function MPI_Comm_size, PMPI_Comm_size;

/* Prints a line for each call. The serial stand-in's functions do not return 0. */
#define CALL(name, call) printf("%s %s\n", (call) ? "serial" : "real", name)
