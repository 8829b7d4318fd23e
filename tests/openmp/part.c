/* part.c - a library that shares a loop among two threads. With another copy of the runtime behind
 * its region than behind its loop, each thread would do all of it. */
long share(void);

long share(void)
{
    long sum = 0;
#pragma omp parallel for num_threads(2) reduction(+ : sum)
    for (int i = 0; i < 1000; i++)
        sum++;
    return sum;
}
