/* host-calls.c - prints the nanoseconds that OpenMP's constructs and calls on a file take: for
 * each, the least mean of many short batches, which other work on the machine can't lower */
#include <fcntl.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BATCH = 200, SHOWN_BATCHES = 50, LATER_BATCHES = 1500 };

static volatile int sink;

#define MEASURE(name, batches, ...)                                                                \
    do {                                                                                           \
        double least = 1e9, deadline = omp_get_wtime() + 5;                                        \
        for (int batch = 0; batch < (batches) && omp_get_wtime() < deadline; batch++) {            \
            double start = omp_get_wtime();                                                        \
            for (int i = 0; i < BATCH; i++) {                                                      \
                __VA_ARGS__;                                                                       \
            }                                                                                      \
            double mean = (omp_get_wtime() - start) / BATCH;                                       \
            least = mean < least ? mean : least;                                                   \
        }                                                                                          \
        printf("%s\t%.1f\n", name, 1e9 * least);                                                   \
    } while (0)

static void region(int threads)
{
#pragma omp parallel num_threads(threads)
    if (!omp_get_thread_num())
        sink++;
}

static void critical(void)
{
#pragma omp critical
    sink++;
}

static void measure_openmp(void)
{
    omp_lock_t lock;
    omp_init_lock(&lock);
    MEASURE("region of 1 thread, shown", SHOWN_BATCHES, region(1));
    MEASURE("region of 2 threads, shown", SHOWN_BATCHES, region(2));
    MEASURE("region of 1 thread, tallied", LATER_BATCHES, region(1));
    MEASURE("region of 2 threads, tallied", LATER_BATCHES, region(2));
    MEASURE("lock, tallied", LATER_BATCHES, omp_set_lock(&lock), omp_unset_lock(&lock));
    MEASURE("critical section, tallied", LATER_BATCHES, critical());
}

static void measure_files(void)
{
    char byte = 0, *whole;
    struct stat status;
    int fd = open("data", O_RDWR | O_CREAT, 0600), null = open("/dev/null", O_WRONLY);
    FILE *stream = fopen("text", "w");
    if (fd < 0 || !stream || !(whole = realpath("data", NULL)))
        exit(1);
    MEASURE("pwrite", LATER_BATCHES, sink = pwrite(fd, &byte, 1, 0));
    MEASURE("pread", LATER_BATCHES, sink = pread(fd, &byte, 1, 0));
    MEASURE("lseek", LATER_BATCHES, sink = lseek(fd, 0, SEEK_SET));
    MEASURE("write to no file", LATER_BATCHES, sink = write(null, &byte, 1));
    MEASURE("putc", LATER_BATCHES, putc('a', stream));
    MEASURE("fprintf", LATER_BATCHES, fprintf(stream, "%d", i));
    MEASURE("stat by a whole path", LATER_BATCHES, sink = stat(whole, &status));
    MEASURE("open and close by a whole path", LATER_BATCHES, close(open(whole, O_RDONLY)));
    MEASURE("open and close by a relative path", LATER_BATCHES, close(open("data", O_RDONLY)));
    free(whole);
}

int main(int argc, char **argv)
{
    (void)argv;
    (argc > 1 ? measure_files : measure_openmp)();
}
