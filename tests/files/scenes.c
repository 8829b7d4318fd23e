/* scenes.c SCENE - programs whose I/O on the files of the current folder is known */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__))

static char bytes[1 << 20];
static volatile size_t hundred = 100; /* unknown to the compiler, so that calls are fortified */
static int shared;

static void fail(int line)
{
    fprintf(stderr, "failed at line %d: %m\n", line);
    _exit(1);
}

static int create(const char *name)
{
    int fd = open(name, O_RDWR | O_CREAT | O_TRUNC, 0600);
    CHECK(fd >= 0);
    return fd;
}

static void put(int fd, size_t count)
{
    CHECK(write(fd, bytes, count) == (ssize_t)count);
}

static void posix(void)
{
    volatile int flags = O_RDONLY;
    struct stat status;
    int fd = create("./data"), folder = open(".", O_RDONLY);
    CHECK(pwrite(fd, bytes, 10, 0) == 10 && writev(fd, &(struct iovec){bytes, 20}, 1) == 20);
    CHECK(!fsync(fd) && !fstat(fd, &status) && !close(fd) && (status.st_mode & 0777) == 0600);
    fd = openat(folder, "data", flags);
    CHECK(read(fd, bytes, hundred) == 20 && pread(fd, bytes, hundred, 5) == 15);
    CHECK(lseek(fd, 0, SEEK_SET) == 0 &&
          copy_file_range(fd, NULL, create("copy"), NULL, 7, 0) == 7);
    CHECK(write(fd, bytes, 1) < 0 && errno == EBADF && !close(fd) && !unlink("data"));
    CHECK(open("user:secret@host", O_RDONLY) < 0 && errno == ENOENT);
    CHECK(stat((char *)hundred, &status) < 0 && errno == EFAULT);
    put(open("/dev/null", O_WRONLY), 1);
    CHECK(read(open("/proc/self/stat", O_RDONLY), bytes, 10) == 10);
    fd = create("slow");
    for (int i = 0; i < 20000; i++)
        CHECK(pwrite(fd, bytes, 4096, 0) == 4096); /* line: slow */
}

static void streams(void)
{
    FILE *file = fopen("text", "w"); /* line: fopen */
    for (int i = 0; i < 10000; i++) {
        putc_unlocked('a', file);
        fprintf(file, "%04d", i);
    }
    CHECK(!fclose(file) && (file = fopen("text", "r")));
    while (getc(file) != EOF)
        continue;
    CHECK(fputws(L"wide", fopen("wide", "w")) >= 0 && puts("inherited") >= 0);
}

/* Each way of ending a descriptor, followed by a pipe that gets its number. */
static void descriptors(void)
{
    for (int way = 0; way < 5; way++) {
        int fd = create("reused"), ends[2], read_end = dup(fd);
        CHECK(!dup2(read_end, 0) && !close(read_end));
        put(0, 1);
        fd = open("reused", O_WRONLY);
        put(fd, 1);
        CHECK(!pipe(ends));
        CHECK(way == 0   ? !close(fd)
              : way == 1 ? !syscall(SYS_close, fd)
              : way == 2 ? !close_range(fd, fd, 0)
              : way == 3 ? !fclose(fdopen(fd, "w"))
                         : dup2(ends[1], fd) == fd);
        CHECK(way == 4 || fcntl(ends[1], F_DUPFD, fd) == fd);
        put(fd, 1000);
    }
}

static void children(void)
{
    int own = create("parent"), ends[2];
    put(own, 1);
    pid_t child = vfork(); /* NOLINT: that is the point */
    if (!child) {
        dup2(create("vforked"), own); /* NOLINT */
        put(own, 10);
        _exit(0);
    }
    CHECK(wait(NULL) == child && !pipe(ends));
    put(ends[1], 1000);
    CHECK(read(ends[0], bytes, 1000) == 1000);
    put(own, 1);
    if (!fork()) {
        put(own, 1);
        dup2(own, STDOUT_FILENO);
        execl("/bin/echo", "echo", "four", NULL);
    }
    wait(NULL);
}

static volatile sig_atomic_t handled;

static void on_signal(int number)
{
    put(shared, number == SIGALRM);
    __atomic_fetch_add(&handled, 1, __ATOMIC_RELAXED);
}

static void *write_often(void *unused)
{
    for (int i = 0; i < 20000; i++)
        put(shared, 1);
    return unused;
}

static void *read_for_ever(void *fd)
{
    CHECK(read(*(int *)fd, bytes, 1) < 0);
    return NULL;
}

static void crowd(void)
{
    pthread_t threads[3];
    void *result = NULL;
    shared = create("shared");
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, write_often, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    CHECK(!mkfifo("fifo", 0600));
    int fifo = open("fifo", O_RDWR);
    pthread_create(threads, NULL, read_for_ever, &fifo);
    CHECK(!pthread_cancel(*threads) && !pthread_join(*threads, &result));
    CHECK(result == PTHREAD_CANCELED);
    printf("%d\n", 60000 + handled);
}

/* More names than a table has rows, then a file that matters, and a kill. */
static void many(void)
{
    char name[64];
    put(create("set"), 3);
    CHECK(!symlink(".", "a") && !symlink(".", "b"));
    for (int i = 0; i < 12000; i++) {
        int length = 0;
        for (int bit = 0; bit < 14; bit++)
            length += sprintf(name + length, i >> bit & 1 ? "a/" : "b/");
        sprintf(name + length, "set");
        int fd = open(name, O_RDONLY);
        CHECK(read(fd, bytes, hundred) == 3 && !close(fd));
    }
    put(create("checkpoint"), 5);
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {{"posix", posix},       {"streams", streams}, {"descriptors", descriptors},
                  {"children", children}, {"crowd", crowd},     {"many", many}};
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (!strcmp(argv[1], scenes[i].name)) {
            scenes[i].run();
            return 0;
        }
    return 2;
}
