/* loader.c - a program that links no MPI: it asks whether there is one, then runs the main() of
 * each library that it is given, opened with RTLD_LOCAL as Python does */
#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>

int MPI_Init(int *argc, char ***argv) __attribute__((weak));

int main(int argc, char **argv)
{
    void *program = dlopen(NULL, RTLD_NOW);
    printf("linked: %d; found: %d %d\n", MPI_Init != NULL,
           dlsym(program, "MPI_Initialized") != NULL, dlsym(program, "mpi_initialized_") != NULL);
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        int (*run)(int, char **) = library ? dlsym(library, "main") : NULL;
        if (!run || run(1, argv + i))
            return 2;
    }
    return 0;
}
