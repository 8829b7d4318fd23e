/* output.c - files that appear whole or not at all */
#include "export/output.h"

#include <signal.h>
#include <stdio_ext.h>
#include <unistd.h>

#include "util/file.h"

void gw_outputs_open(struct gw_outputs *outputs, const char *stem)
{
    *outputs =
        (struct gw_outputs){gw_format("%s", stem), .scratch = gw_format("%s.partial-XXXXXX", stem)};
    if (!mkdtemp(outputs->scratch))
        gw_die("can't write beside %s: %m; -d names another directory", stem);
    gw_on_death(NULL, outputs->scratch);
    /* Passing `ulimit -f` is then an error like any other. */
    signal(SIGXFSZ, SIG_IGN);
}

FILE *gw_outputs_create(struct gw_outputs *outputs, const char *suffix)
{
    FILE *file = fopen(GW_PATH("%s/%s", outputs->scratch, suffix), "we");
    if (!file)
        gw_die("can't write %s%s: %m", outputs->stem, suffix);
    __fsetlocking(file, FSETLOCKING_BYCALLER);
    return file;
}

void gw_outputs_finish(struct gw_outputs *outputs, FILE *file, const char *suffix)
{
    char *path = gw_format("%s%s", outputs->stem, suffix);
    bool failed = ferror(file);
    if (fclose(file) || failed || rename(GW_PATH("%s/%s", outputs->scratch, suffix), path))
        gw_die("can't write %s: %m", path);
    GW_PUSH(outputs->written, path);
}

void gw_outputs_omit(const struct gw_outputs *outputs, const char *suffix)
{
    unlink(GW_PATH("%s%s", outputs->stem, suffix));
}

void gw_outputs_close(struct gw_outputs *outputs)
{
    gw_on_death(NULL, NULL);
    gw_remove_tree(outputs->scratch);
    GW_EACH (path, outputs->written)
        free(*path);
    free(outputs->written.at);
    free(outputs->scratch);
    free(outputs->stem);
}
