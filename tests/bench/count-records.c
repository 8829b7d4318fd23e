/* count-records.c - count-records JOURNAL...: prints how many records their rings hold in all
 *
 * Padding and the records that only extend the clock don't count, nor do samples and counters. */
#include <inttypes.h>
#include <stdio.h>

#include "journal/reader.h"

int main(int argc, char **argv)
{
    uint64_t count = 0;
    for (int i = 1; i < argc; i++) {
        struct gw_journal journal;
        struct gw_error error = {0};
        if (!gw_journal_open(&journal, argv[i], &error))
            gw_die("%s: %s", argv[i], error.text);
        if (!journal.ended || journal.damaged || journal.stopped)
            gw_die("%s is not whole", argv[i]);
        GW_EACH (ring, journal.rings) {
            struct gw_cursor cursor = {&journal, .ring = ring};
            for (struct gw_record record; gw_cursor_next(&cursor, &record);)
                count++;
        }
        gw_journal_close(&journal);
    }
    printf("%" PRIu64 "\n", count);
    return 0;
}
