// leaving.cpp - MPI calls that an error handler leaves, and calls from a library that is replaced
//
// Usage: leaving throw | jump | jump-within | reload. Each but the last then sleeps for 0.3 s.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <csetjmp>
#include <cstdio>
#include <dlfcn.h>
#include <mpi.h>
#include <string>
#include <unistd.h>

static std::string how;
static std::jmp_buf outside;

static void on_error(MPI_Comm *, int *code, ...)
{
    if (how == "throw")
        throw *code;
    if (how == "jump")
        std::longjmp(outside, 1);
    std::jmp_buf inside;
    if (!setjmp(inside))
        std::longjmp(inside, 1);
    usleep(100000);
}

static void *use(const char *path, const char *name, int times)
{
    void *library = dlopen(path, RTLD_NOW), *function = dlsym(library, name);
    while (times--)
        reinterpret_cast<void (*)()>(function)();
    dlclose(library);
    return function;
}

static void fail(bool plain)
{
    try {
        if (setjmp(outside))
            return;
        if (plain)
            MPI_Pack_size(1, MPI_INT, MPI_COMM_WORLD, nullptr);
        else
            MPI_Send(nullptr, 0, MPI_INT, 99, 0, MPI_COMM_WORLD);
    } catch (int) {
        std::puts("caught");
    }
}

int main(int, char **argv)
{
    how = argv[1];
    MPI_Init(nullptr, nullptr);
    if (how == "reload") {
        void *first = use("./alpha.so", "alpha", 3);
        std::puts(first == use("./omega.so", "omega", 5) ? "same address" : "another address");
    } else {
        MPI_Errhandler handler;
        MPI_Comm_create_errhandler(on_error, &handler);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
        fail(false);
        usleep(300000);
        fail(true);
        usleep(300000);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
}
