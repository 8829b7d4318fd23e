/* exchange.c - comparing this domain's clock with its parent's, all through the run
 *
 * A burst is a few questions in a row, of which the fastest round trip is kept. The middle of the
 * round trip and the middle of the parent's handling are the same moment, to within half of the
 * time spent on the way. */
#include "clock/exchange.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "clock/port.h"
#include "util/file.h"
#include "util/thread.h"
#include "util/vec.h"

enum {
    BURST = 8,
    ANSWER_TIMEOUT_MS = 100,
    HURRY_MS = 30,
    FIRST_PAUSE_MS = 10,
    LONGEST_PAUSE_MS = 500,
    LONGEST_LOOK_MS = 5000, /* between looks at the folder */
};

struct gw_exchanger {
    char *folder;
    const char *interface;
    uint64_t domain;
    struct gw_port port;
    struct gw_tree tree;
    struct gw_tree_slot parent;
    int address;    /* which of the parent's is in use; -1 while all are tried in turn */
    int results[2]; /* a pipe of struct gw_exchange */
    int hurry;
    _Atomic bool in_touch;
    uint32_t sequence;
    struct gw_exchange recent[2];
    double ns_per_tick;
};

static void answer(struct gw_exchanger *x, struct gw_packet *packet,
                   const struct gw_datagram *arrival)
{
    packet->is_answer = true;
    packet->received = arrival->ticks;
    packet->sent = gw_ticks_ordered(x->port.source);
    packet->held_ns = (packet->sent - packet->received) * arrival->ns_per_tick;
    gw_port_send(&x->port, packet, &arrival->from);
}

/* Answers children until the deadline. If `reply` is given, returns true as soon as the parent's
 * answer to the last question has come; if not, as soon as the recorder is in a hurry. */
static bool serve(struct gw_exchanger *x, int64_t deadline, struct gw_packet *reply,
                  struct gw_datagram *arrival)
{
    for (int64_t left; (left = deadline - gw_clock_ms()) > 0;) {
        struct pollfd waits[] = {{x->port.fd, POLLIN, 0}, {reply ? -1 : x->hurry, POLLIN, 0}};
        struct gw_packet question;
        poll(waits, 2, left);
        if (!reply && waits[1].revents)
            return !eventfd_read(x->hurry, &(eventfd_t){0});
        if (!gw_port_receive(&x->port, arrival))
            continue;
        if (gw_packet_accept(arrival->bytes, arrival->size, x->tree.slot.key, false, &question))
            answer(x, &question, arrival);
        else if (reply &&
                 gw_packet_accept(arrival->bytes, arrival->size, x->parent.key, true, reply) &&
                 reply->sequence == x->sequence)
            return true;
    }
    return false;
}

static void ask(struct gw_exchanger *x, int address)
{
    struct gw_packet question = {{x->parent.key[0], x->parent.key[1]}, .sequence = x->sequence};
    struct sockaddr_in to = {AF_INET, htons(x->parent.port), x->parent.addresses[address], {0}};
    gw_port_send(&x->port, &question, &to);
}

/* Returns false if no answer came. Lowers `best` if this round trip was faster. */
static bool round_trip(struct gw_exchanger *x, struct gw_exchange *best)
{
    struct gw_packet reply;
    struct gw_datagram arrival;
    int64_t deadline = gw_clock_ms() + ANSWER_TIMEOUT_MS;
    x->sequence++;
    uint64_t asked = gw_ticks_ordered(x->port.source);
    for (int i = 0; i < (int)x->parent.address_count; i++)
        if (x->address < 0 || x->address == i)
            ask(x, i);
    if (!serve(x, deadline, &reply, &arrival))
        return false;
    /* The first address to answer is the one to stay with. */
    for (int i = 0; x->address < 0 && i < (int)x->parent.address_count; i++)
        if (x->parent.addresses[i].s_addr == arrival.from.sin_addr.s_addr)
            x->address = i;

    x->ns_per_tick = arrival.ns_per_tick;
    double on_the_way = (int64_t)(arrival.ticks - asked) * arrival.ns_per_tick - reply.held_ns;
    if (on_the_way > 0 && on_the_way / 2 < best->error_ns)
        *best = (struct gw_exchange){asked + (arrival.ticks - asked) / 2,
                                     reply.received + (reply.sent - reply.received) / 2,
                                     x->parent.domain, on_the_way / 2 + 1};
    return true;
}

/* Whether `next` is further from the line through the last two results than noise explains. */
static bool surprises(const struct gw_exchanger *x, const struct gw_exchange *next)
{
    const struct gw_exchange *a = &x->recent[0], *b = &x->recent[1];
    if (!a->parent_domain)
        return false;
    double rate = (double)(b->ticks - a->ticks) / (double)(b->parent_ticks - a->parent_ticks);
    double miss =
        (double)(next->ticks - b->ticks) - rate * (double)(next->parent_ticks - b->parent_ticks);
    return fabs(miss) * x->ns_per_tick > (double)(b->error_ns + next->error_ns);
}

/* Returns true if the drift is changing fast. */
static bool burst(struct gw_exchanger *x)
{
    struct gw_exchange best = {.error_ns = UINT64_MAX};
    int answers = 0;
    while (answers < BURST && round_trip(x, &best))
        answers++;
    x->in_touch = answers > 0;
    if (!best.parent_domain)
        return false;
    gw_write_all(x->results[1], &best, sizeof best);
    bool changing = surprises(x, &best);
    x->recent[0] = x->recent[1];
    x->recent[1] = best;
    return changing;
}

static int longer(int pause, int longest)
{
    return GW_MIN(pause + pause / 8 + 1, longest);
}

static void *run(void *argument)
{
    struct gw_exchanger *x = argument;
    struct gw_datagram arrival;
    if (!gw_tree_join(&x->tree, x->folder, x->domain))
        return NULL;
    int pause = FIRST_PAUSE_MS;
    for (; !x->tree.parent && !gw_tree_has_child(x->folder); pause = longer(pause, LONGEST_LOOK_MS))
        gw_sleep_ms(pause);
    if (!gw_port_open(&x->port, x->interface, &x->tree.slot))
        return NULL;
    gw_tree_publish(&x->tree);

    for (pause = FIRST_PAUSE_MS; !x->tree.parent || !gw_tree_read_parent(&x->tree, &x->parent);
         pause = longer(pause, LONGEST_LOOK_MS))
        serve(x, gw_clock_ms() + pause, NULL, &arrival);
    for (pause = FIRST_PAUSE_MS;;) {
        pause = burst(x) ? GW_MAX(pause / 2, FIRST_PAUSE_MS) : longer(pause, LONGEST_PAUSE_MS);
        serve(x, gw_clock_ms() + pause, NULL, &arrival);
    }
}

struct gw_exchanger *gw_exchanger_start(const char *folder, enum gw_clock_source source,
                                        uint64_t domain, const char *interface)
{
    struct gw_exchanger *x = gw_zalloc(1, sizeof *x);
    *x = (struct gw_exchanger){.folder = gw_format("%s", folder),
                               .interface = interface,
                               .domain = domain,
                               .port = {-1, source, gw_clock_moment(source)},
                               .address = -1,
                               .results = {-1, -1},
                               .hurry = eventfd(0, EFD_CLOEXEC)};
    if (!pipe2(x->results, O_NONBLOCK | O_CLOEXEC))
        gw_spawn_thread(run, x);
    return x;
}

bool gw_exchanger_take(struct gw_exchanger *x, struct gw_exchange *exchange)
{
    return read(x->results[0], exchange, sizeof *exchange) == sizeof *exchange;
}

bool gw_exchanger_has_company(const struct gw_exchanger *x)
{
    return gw_tree_has_child(x->folder);
}

void gw_exchanger_hurry(struct gw_exchanger *x)
{
    if (x->in_touch && !eventfd_write(x->hurry, 1))
        poll(&(struct pollfd){x->results[0], POLLIN, 0}, 1, HURRY_MS);
}
