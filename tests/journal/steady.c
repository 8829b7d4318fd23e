/* steady.c - steady STEPS MICROSECONDS: a job whose windows are hard to cut
 *
 * No two messages of a channel have the same length, nor have two broadcasts, so any wrong pairing
 * shows. Receives end out of order, and some long after they have matched. */
#include <gpuwrap/roctx.h>
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_BYTES = 1 << 16, LINGERING_STEPS = 40, BUSY = 0, MIXED = 1, SLOW = 3 };

static char out[MOST_BYTES], in[4][MOST_BYTES], exposed[64];
static int rank, size, next, previous;
static MPI_Comm slow;

static void exchange(int step)
{
    MPI_Request requests[6];
    int tags[] = {BUSY, BUSY, MIXED + step % 2};
    for (int i = 0; i < 3; i++)
        MPI_Irecv(in[i], MOST_BYTES, MPI_BYTE, step % 3 ? previous : MPI_ANY_SOURCE, tags[i],
                  MPI_COMM_WORLD, &requests[i]);
    for (int i = 0; i < 3; i++)
        MPI_Isend(out, 3 * step + (i + 2) % 3, MPI_BYTE, next, tags[(i + 2) % 3], MPI_COMM_WORLD,
                  &requests[3 + i]);
    for (int i = 6; i--; usleep(50))
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
}

static void linger(int step, int steps)
{
    static MPI_Request lingering = MPI_REQUEST_NULL;
    MPI_Request request;
    MPI_Isend(out, step, MPI_BYTE, next, SLOW, slow, &request);
    if (step % (2 * LINGERING_STEPS) == 0)
        MPI_Irecv(in[3], MOST_BYTES, MPI_BYTE, previous, SLOW, slow, &lingering);
    else
        MPI_Recv(in[0], MOST_BYTES, MPI_BYTE, previous, SLOW, slow, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (step % (2 * LINGERING_STEPS) == LINGERING_STEPS || step == steps - 1)
        MPI_Wait(&lingering, MPI_STATUS_IGNORE);
}

static void reach_over(int step, MPI_Win window, int pause)
{
    if (step % 2)
        MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
    else
        MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window);
    MPI_Put(out, 1 + step % 64, MPI_BYTE, next, 0, 1 + step % 64, MPI_BYTE, window);
    usleep(pause);
    if (step % 2)
        MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    else
        MPI_Win_unlock(next, window);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    int steps = atoi(argv[1]), pause = atoi(argv[2]);
    MPI_Win window;
    MPI_File file;
    MPI_Request broadcast, writing;
    MPI_Comm_dup(MPI_COMM_WORLD, &slow);
    MPI_Comm_set_name(slow, "slow");
    MPI_Win_create(exposed, sizeof exposed, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    roctx_range_id_t range = roctxRangeStart("all steps");
    roctxRangePush("loop");
    for (int step = 0; step < steps; step++) {
        static char news[MOST_BYTES];
        roctxRangePush("step");
        MPI_Ibcast(news, 1 + step, MPI_BYTE, step % size, MPI_COMM_WORLD, &broadcast);
        MPI_File_iwrite_at(file, 8 * rank, out, 1 + step % 8, MPI_BYTE, &writing);
        exchange(step);
        linger(step, steps);
        reach_over(step, window, pause * (1 + rank) / size);
        MPI_Wait(&broadcast, MPI_STATUS_IGNORE);
        MPI_Wait(&writing, MPI_STATUS_IGNORE);
        MPI_Allreduce(out, in[0], 1 + step, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
        roctxMark("done");
        roctxRangePop();
    }
    roctxRangePop();
    roctxRangeStop(range);
    MPI_File_close(&file);
    MPI_Win_free(&window);
    MPI_Comm_free(&slow);
    return MPI_Finalize();
}
