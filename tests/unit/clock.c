/* clock.c - fits, the exchange, and tightening, against clocks whose truth is known */
#include <poll.h>
#include <unistd.h>

#include "clock/exchange.h"
#include "clock/port.h"
#include "clock/tighten.h"
#include "tests/unit/cluster.h"
#include "tests/unit/unit.h"
#include "util/file.h"

static gw_fit random_fit(int knots)
{
    gw_fit fit = {0};
    for (int64_t from = 0, to = 5e12; knots--; from += 1e8, to += 1e8 + random_between(-500, 500))
        gw_fit_add(&fit, from, to);
    return fit;
}

TEST(thinning_stays_within_its_tolerance)
{
    gw_fit fit = random_fit(1000), thin = {0};
    GW_EACH (knot, fit)
        gw_fit_add(&thin, knot->from, knot->to);
    gw_fit_thin(&thin, 2000);
    assert_uint_in_range(thin.count, 2, 200);
    GW_EACH (knot, fit)
        assert_true(llabs(gw_fit_at(&thin, knot->from) - knot->to) <= 2001);
    free(fit.at);
    free(thin.at);
}

TEST(a_fit_followed_by_its_inverse_changes_nothing)
{
    gw_fit fit = random_fit(50), inverse = gw_fit_inverse(&fit);
    gw_fit_follow(&fit, &inverse);
    for (int64_t time = 0; time < 5e9; time += 1234567)
        assert_true(llabs(gw_fit_at(&fit, time) - time) <= 1);
    free(fit.at);
    free(inverse.at);
}

TEST(the_bound_holds_on_a_thousand_nodes_in_a_shallow_tree)
{
    struct cluster_result result = cluster_simulate(1000);
    assert_true(result.bounds_hold);
    assert_uint_in_range(result.depth, 3, 6);
    assert_uint_in_range(result.most_children, 1, 1 << GW_TREE_BRANCH_BITS);
}

enum { DOMAINS = 6 };

/* Messages that take 1 to 5 microseconds, between clocks that are off and that wobble. */
static struct gw_causality random_messages(double offset_ns, double wobble_ns)
{
    struct gw_causality causality = {0};
    double offsets[DOMAINS] = {0}, phases[DOMAINS] = {0};
    for (int d = 1; d < DOMAINS; d++) {
        offsets[d] = random_between(-offset_ns, offset_ns);
        phases[d] = random_between(1, 3);
    }
    for (int i = 0; i < 3000; i++) {
        uint32_t ends[] = {random_below(DOMAINS), random_below(DOMAINS)};
        double time = random_between(1e10, 1.3e10);
        GW_PUSH(causality.rules, {causality.instants.count, 1, 1});
        for (int k = 0; k < 2; k++, time += random_between(1000, 5000))
            GW_PUSH(causality.instants, {llround(time + offsets[ends[k]] +
                                                 wobble_ns * sin(phases[ends[k]] * time / 1e9)),
                                         ends[k]});
    }
    return causality;
}

/* Returns the largest correction. */
static int64_t tighten_and_check(struct gw_causality causality, bool possible)
{
    gw_fit maps[DOMAINS];
    int64_t largest = 0;
    assert_int_equal(gw_tighten(&causality, DOMAINS, 0, maps) == 0, possible);
    assert_int_equal(maps[0].count, 0);
    GW_EACH (rule, causality.rules) {
        const struct gw_instant *send = &causality.instants.at[rule->first], *receive = send + 1;
        int64_t sent = gw_fit_at(&maps[send->domain], send->time);
        assert_true(!possible || sent <= gw_fit_at(&maps[receive->domain], receive->time));
        largest = GW_MAX(largest, llabs(sent - send->time));
    }
    for (int d = 0; d < DOMAINS; d++)
        free(maps[d].at);
    free(causality.instants.at);
    free(causality.rules.at);
    return largest;
}

TEST(clocks_that_reverse_nothing_are_left_alone)
{
    assert_int_equal(tighten_and_check(random_messages(400, 0), true), 0);
}

TEST(tightening_mends_every_message_and_moves_no_more_than_it_must)
{
    for (int trial = 0; trial < 3; trial++) {
        assert_uint_in_range(tighten_and_check(random_messages(3000, 3000), true), 1, 12000);
        assert_uint_in_range(tighten_and_check(random_messages(5e9, 1e5), true), 1e8, 5.001e9);
    }
}

TEST(impossible_messages_move_no_clock)
{
    struct gw_causality causality = random_messages(0, 0);
    for (uint32_t from = 0; from < 2; from++) {
        GW_PUSH(causality.rules, {causality.instants.count, 1, 1});
        GW_PUSH(causality.instants, {12e9, from});
        GW_PUSH(causality.instants, {11e9, !from});
    }
    assert_int_equal(tighten_and_check(causality, false), 0);
}

static bool arrives(const struct gw_port *port, struct gw_datagram *arrival)
{
    return poll(&(struct pollfd){port->fd, POLLIN, 0}, 1, 20000) > 0 &&
           gw_port_receive(port, arrival);
}

/* Joins a real responder's tree as its child, on loopback. */
TEST(the_responder_answers_only_packets_with_its_key)
{
    static struct gw_exchanger *volatile responder;
    const char *folder = GW_PATH("clock-%d", getpid());
    struct gw_tree tree;
    struct gw_tree_slot parent;
    struct gw_port port = {-1, GW_CLOCK_RAW, gw_clock_moment(GW_CLOCK_RAW)};
    responder = gw_exchanger_start(folder, GW_CLOCK_RAW, gw_clock_domain(GW_CLOCK_RAW), "lo");
    while (!gw_exists(GW_PATH("%s/1", folder)))
        gw_sleep_ms(5);
    assert_false(gw_exchanger_has_company(responder));
    assert_true(gw_tree_join(&tree, folder, 2) && gw_port_open(&port, "lo", &tree.slot));
    while (!gw_tree_read_parent(&tree, &parent))
        gw_sleep_ms(5);

    struct sockaddr_in to = {AF_INET, htons(parent.port), parent.addresses[0], {0}};
    for (uint32_t round = 1; round <= 400; round++) {
        struct gw_packet good = {{parent.key[0], parent.key[1]}, .sequence = round}, answer = {0};
        for (int i = 0; i < 25; i++) {
            unsigned char bytes[2 * sizeof good];
            size_t size = random_below(2) ? sizeof good : random_below(sizeof bytes);
            for (size_t k = 0; k < sizeof bytes; k++)
                bytes[k] = random_below(256);
            /* Noise, or a good packet with a wrong length, key bit or direction. */
            if (i % 2)
                memcpy(bytes, &good, offsetof(struct gw_packet, sequence));
            if (size == sizeof good)
                bytes[random_below(offsetof(struct gw_packet, sequence))] ^= 1 << random_below(8);
            sendto(port.fd, bytes, size, 0, (struct sockaddr *)&to, sizeof to);
        }
        struct gw_datagram arrival = {0};
        gw_port_send(&port, &good, &to);
        assert_true(arrives(&port, &arrival) &&
                    gw_packet_accept(arrival.bytes, arrival.size, parent.key, true, &answer));
        assert_int_equal(answer.sequence, round);
    }
    gw_remove_tree(folder);
    free(tree.folder);
}

RUN_TESTS(cmocka_unit_test(thinning_stays_within_its_tolerance),
          cmocka_unit_test(a_fit_followed_by_its_inverse_changes_nothing),
          cmocka_unit_test(the_bound_holds_on_a_thousand_nodes_in_a_shallow_tree),
          cmocka_unit_test(clocks_that_reverse_nothing_are_left_alone),
          cmocka_unit_test(tightening_mends_every_message_and_moves_no_more_than_it_must),
          cmocka_unit_test(impossible_messages_move_no_clock),
          cmocka_unit_test(the_responder_answers_only_packets_with_its_key))
