/* merge.c - `gpuwrap merge` */
#include "cli/results.h"
#include "launchers/launchers.h"

int gw_merge_command(char **arguments)
{
    struct gw_options options = gw_options_parse(GW_MERGE, arguments);
    if (!*options.operands)
        gw_usage_error("merge needs the output directory of a job; see 'gpuwrap merge --help'");
    struct gw_launch launch = gw_launch_detect();
    gw_results_make(
        &(struct gw_merge){
            .sources = options.operands,
            .directory = options.directory,
            .name = options.name,
            .keep_journals = options.keep_journals,
            .task = launch.rank,
            .tasks = launch.size,
            .launch_key = launch.key,
            .end_together = launch.launcher->linger_s,
            .remedy = "the journals are untouched; -d names another place for the results"},
        &options);
    return 0;
}
