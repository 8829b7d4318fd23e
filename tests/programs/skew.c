/* skew.c - a preloaded library that gives a process the clocks of another node
 *
 * With t the true seconds since SKEW_EPOCH_NS on CLOCK_MONOTONIC_RAW, the raw clock is ahead by
 *
 *     SKEW_OFFSET_S + 1e-6 * (SKEW_PPM * t + SKEW_RAMP * t * t / 2 + swing)
 *
 * where the swing's drift is SKEW_SWING ppm times sin(2 * pi * t / 3). CLOCK_REALTIME is ahead by
 * SKEW_REAL_S, and by SKEW_STEP_S more once t is past 1. With SKEW_NO_UDP, datagrams are lost. */
#include <dlfcn.h>
#include <math.h>
#include <netinet/in.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

const int skew_is_loaded = 1;

static int (*true_clock)(clockid_t, struct timespec *);
static double epoch_ns, offset, ppm, ramp, swing, real, step, no_udp;

static double setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : 0;
}

__attribute__((constructor)) static void start(void)
{
    true_clock = dlsym(RTLD_NEXT, "clock_gettime");
    epoch_ns = setting("SKEW_EPOCH_NS");
    offset = setting("SKEW_OFFSET_S");
    ppm = setting("SKEW_PPM");
    ramp = setting("SKEW_RAMP");
    swing = setting("SKEW_SWING");
    real = setting("SKEW_REAL_S");
    step = setting("SKEW_STEP_S");
    no_udp = setting("SKEW_NO_UDP");
}

static int64_t nanoseconds(const struct timespec *time)
{
    return time->tv_sec * INT64_C(1000000000) + time->tv_nsec;
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (!true_clock)
        start();
    int result = true_clock(clock, time);
    if (result || (clock != CLOCK_MONOTONIC_RAW && clock != CLOCK_REALTIME))
        return result;
    struct timespec raw = *time;
    if (clock == CLOCK_REALTIME)
        true_clock(CLOCK_MONOTONIC_RAW, &raw);
    double t = (nanoseconds(&raw) - epoch_ns) / 1e9, turn = 2 * M_PI / 3;
    double swung = swing ? swing * (1 - cos(turn * t)) / turn : 0;
    double ahead = clock == CLOCK_REALTIME ? real + (t > 1 ? step : 0)
                                           : offset + 1e-6 * (ppm * t + ramp * t * t / 2 + swung);
    int64_t ns = nanoseconds(time) + llround(ahead * 1e9);
    *time = (struct timespec){ns / 1000000000, ns % 1000000000};
    return 0;
}

ssize_t sendto(int fd, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG to,
               socklen_t length)
{
    static __typeof__(sendto) *next;
    if (no_udp && to.__sockaddr__ && to.__sockaddr__->sa_family == AF_INET)
        return size;
    if (!next)
        next = dlsym(RTLD_NEXT, "sendto");
    return next(fd, data, size, flags, to, length);
}
