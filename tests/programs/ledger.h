/* ledger.h - a program's own account of its progress, in a file that survives any kill */
#ifndef LEDGER_H
#define LEDGER_H

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { LEDGER_MS = 4096 };

struct ledger {
    int64_t start_ms; /* CLOCK_MONOTONIC */
    volatile int64_t entered, finished;
    volatile int64_t finished_by[LEDGER_MS]; /* at some moment of each millisecond, or 0 */
};

static inline int64_t ledger_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline struct ledger *ledger_open(const char *path)
{
    int fd = open(path, O_RDWR | O_CREAT, 0666);
    if (fd < 0 || ftruncate(fd, sizeof(struct ledger)))
        abort();
    struct ledger *ledger = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    ledger->start_ms = ledger_now_ms();
    return ledger;
}

/* Returns the milliseconds since the start. */
static inline int64_t ledger_tick(struct ledger *ledger)
{
    int64_t elapsed = ledger_now_ms() - ledger->start_ms;
    if (elapsed < LEDGER_MS)
        ledger->finished_by[elapsed] = ledger->finished;
    return elapsed;
}

#endif
