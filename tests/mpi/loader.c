/* loader.c - a program that links no MPI: it asks whether there is one, then runs the main() of
 * each library that it is given, opened with RTLD_LOCAL as Python does */
#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>

int MPI_Init(int *argc, char ***argv) __attribute__((weak));

int main(int argc, char **argv)
{
    void *program = dlopen(NULL, RTLD_NOW);
    int (*initialized)(int *) = dlsym(program, "MPI_Initialized");
    void (*initialized_in_fortran)(int *, int *) = dlsym(program, "mpi_initialized_");
    int (*barrier)(void *) = dlsym(program, "MPI_Barrier");
    int in_c = initialized != NULL, in_fortran = initialized_in_fortran != NULL, ierror = 0;
    if (initialized)
        initialized(&in_c);
    if (initialized_in_fortran)
        initialized_in_fortran(&in_fortran, &ierror);
    printf("linked: %d; initialised: %d %d; barrier: %d\n", MPI_Init != NULL, in_c, in_fortran,
           barrier && !barrier(NULL));
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        int (*run)(int, char **) = library ? dlsym(library, "main") : NULL;
        if (!run || run(1, argv + i))
            return 2;
    }
    return 0;
}
