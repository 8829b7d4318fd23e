/* results.c - all that follows a job's last journal, and `gpuwrap merge` */
#include "cli/results.h"

void gw_results_make(const struct gw_merge *merge, const struct gw_options *options)
{
    (void)options;
    gw_merge(merge);
}

int gw_merge_command(char **arguments)
{
    struct gw_options options = gw_options_parse(GW_MERGE, arguments);
    gw_results_make(
        &(struct gw_merge){
            .sources = options.operands,
            .directory = options.directory,
            .name = options.name,
            .keep_journals = options.keep_journals,
            .remedy = "the journals are untouched; -d names another place for the results"},
        &options);
    return 0;
}
