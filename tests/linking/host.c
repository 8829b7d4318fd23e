/* host.c - a program that takes steps from its command line
 *
 *     ask                 prints which libraries' functions are to be had
 *     peek LIBRARY        opens an MPI, asks it one thing and closes it
 *     init MODE LIBRARY   opens an MPI and initialises it
 *     own                 runs the part that is linked into the program
 *     linked              runs the part whose library the program was linked with
 *     run MODE LIBRARY    opens a part and runs it
 *     close               closes that part
 *
 * MODE has g for RTLD_GLOBAL, n for RTLD_NOW and d for RTLD_DEEPBIND. */
#include <stdlib.h>
#include <string.h>

#include "calls.h"

enum { MPICH_WORLD = 0x44000000 };

void own_part(comm world), linked_part(comm world);

static void *open_library(const char *mode, const char *path)
{
    void *library = dlopen(path, (strchr(mode, 'g') ? RTLD_GLOBAL : RTLD_LOCAL) |
                                     (strchr(mode, 'n') ? RTLD_NOW : RTLD_LAZY) |
                                     (strchr(mode, 'd') ? RTLD_DEEPBIND : 0));
    if (!library) {
        puts(dlerror());
        exit(1);
    }
    return library;
}

static void ask(void)
{
    static const char *const names[] = {"MPI_Init",  "PMPI_Init",     "mpi_init_",
                                        "hipMalloc", "ncclAllReduce", "rocDecDecodeFrame"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        printf("%s: %d\n", names[i], dlsym(RTLD_NEXT, names[i]) != NULL);
}

static void peek(const char *path)
{
    int flag;
    void *mpi = open_library("", path);
    CALL("Initialized", ((__typeof__(MPI_Initialized) *)dlsym(mpi, "MPI_Initialized"))(&flag));
    dlclose(mpi);
    mpi = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    printf("still loaded: %d\n", mpi != NULL);
    if (mpi)
        dlclose(mpi);
}

int main(int argc, char **argv)
{
    void *mpi = NULL, *part = NULL;
    comm world = MPICH_WORLD;
    for (char **step = argv + 1; step < argv + argc; step++) {
        if (!strcmp(*step, "ask")) {
            ask();
        } else if (!strcmp(*step, "peek")) {
            peek(*++step);
        } else if (!strcmp(*step, "init")) {
            mpi = open_library(step[1], step[2]);
            step += 2;
            CALL("Init", ((__typeof__(MPI_Init) *)dlsym(mpi, "MPI_Init"))(NULL, NULL));
            void *object = dlsym(mpi, "ompi_mpi_comm_world");
            world = object ? (comm)object : MPICH_WORLD;
        } else if (!strcmp(*step, "own")) {
            own_part(world);
        } else if (!strcmp(*step, "linked")) {
            linked_part(world);
        } else if (!strcmp(*step, "run")) {
            part = open_library(step[1], step[2]);
            step += 2;
            ((void (*)(comm))dlsym(part, "opened_part"))(world);
        } else if (part) {
            dlclose(part);
            part = NULL;
        }
    }
    int (*finalize)(void) = dlsym(RTLD_DEFAULT, "MPI_Finalize");
    if (mpi)
        CALL("Finalize", (finalize ? finalize : (int (*)(void))dlsym(mpi, "MPI_Finalize"))());
    return 0;
}
