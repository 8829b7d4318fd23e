/* help.c - --help, which fits a screen, and --help-all */
#include "options/table.h"

enum { HELP_COLUMN = 30 };

static const struct {
    enum gw_command command;
    const char *name, *operands, *help;
} commands[] = {
#define X(constant, name, operands, help) {GW_##constant, #name, operands, help},
    GW_COMMANDS(X)
#undef X
};

static void print_beside(int width, const char *help)
{
    if (width >= HELP_COLUMN - 1) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - width, "", help);
}

static void print_usage(enum gw_command command)
{
    if (command == GW_RECORD)
        puts("usage: gpuwrap [OPTIONS] [--] PROGRAM [ARG...]     as in: srun gpuwrap ./app");
    for (size_t i = 0; i < GW_LENGTH(commands); i++)
        if (command == GW_RECORD)
            print_beside(printf("  gpuwrap %s %s", commands[i].name, commands[i].operands),
                         commands[i].help);
        else if (command == commands[i].command)
            printf("usage: gpuwrap %s [OPTIONS] %s\n  %s\n", commands[i].name, commands[i].operands,
                   commands[i].help);
    if (command & GW_READERS)
        puts("  TRACE is a job's output directory, or any .otf2 file");
}

static void print_option(const struct gw_option *o)
{
    int width = printf("  ");
    for (const char *letter = o->letters; *letter; letter++)
        width += printf("-%c, ", *letter);
    width += printf("--%s", o->name);
    if (o->value)
        width += printf("%s%s", o->kind == GW_KIND_RATE ? "" : " ", o->value);
    print_beside(width, o->help);
}

void gw_print_help(enum gw_command command, bool all)
{
    bool brief = command == GW_RECORD && !all;
    const char *title = NULL;
    print_usage(command);
    if (!all)
        putchar('\n');
    GW_EACH_OPTION (o) {
        if (o->row == GW_ROW_SECTION)
            title = o->help;
        if (!(o->commands & command) || (brief && !(o->commands & GW_COMMON)))
            continue;
        if (all && title)
            printf("\n%s:\n", title);
        title = NULL;
        print_option(o);
    }
    if (brief)
        print_beside(printf("  --help-all"), "every option, rocprofv3's among them");
    puts("\nEach option has a variable: --keep-journals is GPUWRAP_KEEP_JOURNALS=1.");
}
