/* corners.c - uses of MPI that need more than a list of calls; the argument names one
 *
 * Each checks its own results, and aborts if MPI did not behave as it does untraced. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define CHECK(condition) check(condition, #condition)

static int rank, size, out[64], in[64];
static char *program;

static void check(int holds, const char *text)
{
    if (!holds) {
        fprintf(stderr, "rank %d: not true: %s\n", rank, text);
        abort();
    }
}

/* ---- Calls that fail ---- */

static int errors_raised;

static void count_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
    errors_raised++;
}

static void report(int code)
{
    int class;
    MPI_Error_class(code, &class);
    if (!rank)
        printf("class %d, %d raised\n", class, errors_raised);
}

static void errors(void)
{
    MPI_Errhandler handler;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm comm;
    MPI_File file;
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    report(MPI_Send(out, 1, MPI_INT, size, 0, WORLD));
    report(MPI_Send(out, 1, MPI_DATATYPE_NULL, 0, 0, WORLD));
    report(MPI_Send(out, 1, MPI_INT, 0, 0, MPI_COMM_NULL));
    report(MPI_Isend(out, -1, MPI_INT, 0, 0, WORLD, &request));
    report(MPI_Irecv(in, 1, MPI_INT, 0, -5, WORLD, &request));
    report(MPI_Recv(in, 1, MPI_DATATYPE_NULL, 0, 0, WORLD, MPI_STATUS_IGNORE));
    report(MPI_Bcast(out, 1, MPI_INT, size, WORLD));
    report(MPI_Allreduce(out, in, 1, MPI_INT, MPI_OP_NULL, WORLD));
#if !(MPI_ABI_VERSION > 0) /* there, MPI converts the handles before it checks the pointer */
    report(MPI_Wait(NULL, MPI_STATUS_IGNORE));
    report(MPI_Waitall(2, NULL, MPI_STATUSES_IGNORE));
#endif
    report(MPI_Comm_dup(MPI_COMM_NULL, &comm));
    report(MPI_Comm_free(&(MPI_Comm){MPI_COMM_NULL}));
    report(MPI_File_open(WORLD, "no/such/file", MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
    MPI_Barrier(WORLD);
}

/* One receive of two is too short; both have taken their messages. */
static void truncated(void)
{
    MPI_Request requests[2];
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (rank) {
        MPI_Send(out, 1, MPI_INT, 0, 1, WORLD);
        MPI_Send(out, 8, MPI_INT, 0, 2, WORLD);
        return;
    }
    MPI_Probe(1, 2, WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 1, MPI_INT, 1, 1, WORLD, &requests[0]);
    MPI_Irecv(in + 1, 1, MPI_INT, 1, 2, WORLD, &requests[1]);
    CHECK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE) != MPI_SUCCESS);
}

/* ---- Callbacks ---- */

static int free_inner(MPI_Comm comm, int key, void *inner, void *state)
{
    (void)comm, (void)key, (void)state;
    MPI_Barrier(*(MPI_Comm *)inner);
    return MPI_Comm_free(inner);
}

static MPI_Comm named_duplicate(MPI_Comm parent, const char *name)
{
    MPI_Comm comm;
    MPI_Comm_dup(parent, &comm);
    MPI_Comm_set_name(comm, name);
    return comm;
}

static void callbacks(void)
{
    static MPI_Comm inner, last;
    int key;
    MPI_Comm outer = named_duplicate(WORLD, "outer");
    inner = named_duplicate(WORLD, "inner");
    last = named_duplicate(WORLD, "last");
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_inner, &key, NULL);
    MPI_Comm_set_attr(outer, key, &inner);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, &last);
    MPI_Comm_free(&outer);
}

/* ---- Threads ---- */

enum { THREADS = 4, ROUNDS = 200, SHORT_THREADS = 1000 };
static MPI_Comm parents[THREADS];

static void *converse(void *parent)
{
    int number = (MPI_Comm *)parent - parents, got[2];
    char name[16];
    snprintf(name, sizeof name, "thread%d", number);
    MPI_Comm comm = named_duplicate(parents[number], name);
    MPI_Request requests[2];
    for (int i = 0; i < ROUNDS; i++) {
        MPI_Irecv(got, 2, MPI_INT, rank, i, comm, &requests[0]);
        MPI_Isend(&number, 1, MPI_INT, rank, i, comm, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK(*got == number);
    }
    MPI_Sendrecv(out, number, MPI_INT, !rank, 0, in + 8 * number, 8, MPI_INT, !rank, 0, comm,
                 MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    return NULL;
}

static void threads(void)
{
    pthread_t ids[THREADS];
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(WORLD, &parents[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&ids[i], NULL, converse, &parents[rank ? THREADS - 1 - i : i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(ids[i], NULL);
}

static void *wait_for(void *request)
{
    MPI_Wait(request, MPI_STATUS_IGNORE);
    return NULL;
}

static void short_threads(void)
{
    for (int i = 0; i < SHORT_THREADS; i++) {
        pthread_t id;
        MPI_Request request;
        MPI_Irecv(in, 1, MPI_INT, rank, i, WORLD, &request);
        MPI_Send(out, 1, MPI_INT, rank, i, WORLD);
        pthread_create(&id, NULL, wait_for, &request);
        pthread_join(id, NULL);
    }
}

/* ---- Many requests ---- */

/* The handles are copied from one variable, so their addresses say nothing. */
static void many(void)
{
    enum { COUNT = 3000 };
    static MPI_Request requests[2 * COUNT];
    static int got[COUNT];
    for (int i = 0; i < 2 * COUNT; i++) {
        MPI_Request request;
        if (i < COUNT)
            MPI_Irecv(&got[i], 1, MPI_INT, rank, i, WORLD, &request);
        else
            MPI_Isend(out, 1, MPI_INT, rank, i - COUNT, WORLD, &request);
        requests[i] = request;
    }
    MPI_Waitall(2 * COUNT, requests, MPI_STATUSES_IGNORE);
}

/* Against the standard, but it works where sends that complete at once share one handle. */
static void never_waited(void)
{
    for (int i = 0; i < 20000; i++) {
        MPI_Request receive, send;
        MPI_Irecv(in, 1, MPI_INT, rank, 0, WORLD, &receive);
        MPI_Isend(out, 1, MPI_INT, rank, 0, WORLD, &send);
        MPI_Wait(&receive, MPI_STATUS_IGNORE);
    }
}

/* Handles of communicators and types are used again, for objects that differ. */
static void reuse(void)
{
    enum { LIVE = 100 };
    MPI_Comm comms[LIVE];
    for (int i = 0; i < 5 * LIVE; i++) {
        char name[16];
        MPI_Datatype type;
        MPI_Comm *comm = &comms[i < LIVE ? i : i * 37 % LIVE];
        if (i >= LIVE) {
            MPI_Type_contiguous(i % 7 + 1, MPI_INT, &type);
            MPI_Type_commit(&type);
            MPI_Bcast(out, 1, type, 0, *comm);
            MPI_Type_free(&type);
            MPI_Comm_free(comm);
        }
        snprintf(name, sizeof name, "c%d", i);
        *comm = named_duplicate(WORLD, name);
    }
}

/* More than 4 GiB in one call, with no memory behind it. */
static void huge(void)
{
    MPI_Datatype type;
    MPI_Type_vector(1 << 20, 8, 0, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Bcast(out, 1024, type, 0, MPI_COMM_SELF);
    MPI_Type_free(&type);
}

/* ---- Other worlds, and no world ---- */

static void spawn(void)
{
    MPI_Comm other;
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL) {
        MPI_Comm_spawn(program, (char *[]){"spawn", NULL}, 1, MPI_INFO_NULL, 0, WORLD, &other,
                       MPI_ERRCODES_IGNORE);
        MPI_Send(&(int){42}, 1, MPI_INT, 0, 0, other);
    } else {
        MPI_Recv(in, 1, MPI_INT, 0, 0, other, MPI_STATUS_IGNORE);
        printf("the child got %d\n", *in);
    }
    MPI_Comm_disconnect(&other);
}

static void hidden_communicator(void)
{
    MPI_Comm comm;
    PMPI_Comm_dup(WORLD, &comm);
    MPI_Barrier(comm);
    MPI_Barrier(named_duplicate(comm, "child"));
}

static int session(void)
{
#if MPI_VERSION >= 4
    MPI_Session own;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &own);
    MPI_Group_from_session_pset(own, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "org.gpuwrap.test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL,
                               &comm);
    MPI_Comm_set_name(comm, "session");
    MPI_Comm_rank(comm, &rank);
    MPI_Sendrecv(out, 1, MPI_INT, !rank, 0, in, 1, MPI_INT, !rank, 0, comm, MPI_STATUS_IGNORE);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
    return MPI_Session_finalize(&own);
#else
    return 2;
#endif
}

static void exchange(void)
{
    int other = (rank + 1) % size;
    MPI_Sendrecv(&rank, 1, MPI_INT, other, 7, in, 1, MPI_INT, MPI_ANY_SOURCE, 7, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD); /* the call site */
    printf("rank %d heard from %d\n", rank, *in);
}

int main(int argc, char **argv)
{
#define CASE(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(errors),  CASE(truncated),           CASE(callbacks),
                 CASE(threads), CASE(short_threads),       CASE(many),
                 CASE(huge),    CASE(never_waited),        CASE(reuse),
                 CASE(spawn),   CASE(hidden_communicator), CASE(exchange)};
    const char *name = argc > 1 ? argv[1] : "exchange";
    program = argv[0];
    if (!strcmp(name, "session"))
        return session();
    int wanted = strstr(name, "threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, level;
    MPI_Init_thread(NULL, NULL, wanted, &level);
    CHECK(level >= wanted);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (!strcmp(name, cases[i].name))
            cases[i].run();
    return MPI_Finalize();
}
