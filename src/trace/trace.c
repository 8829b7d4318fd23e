/* trace.c - finding an archive, and reading its anchor */
#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>

#include "trace/loader.h"
#include "trace/otf2_errors.h"
#include "util/command.h"
#include "util/ledger.h"
#include "util/text.h"

#define SUFFIX ".otf2"

static int is_anchor_name(const char *name)
{
    size_t length = strlen(name);
    return length > strlen(SUFFIX) && !strcmp(name + length - strlen(SUFFIX), SUFFIX);
}

static int is_anchor(const struct dirent *entry)
{
    return is_anchor_name(entry->d_name);
}

/* NULL if there is none. Among several, one that gpuwrap wrote there wins over the user's files. */
static char *anchor_in(const char *directory)
{
    struct dirent **found;
    int count = scandir(directory, &found, is_anchor, alphasort), chosen = 0, own = 0;
    if (count < 0)
        gw_die("can't read %s: %m", directory);
    for (int i = 0; count > 1 && i < count; i++)
        if (gw_ledger_lists(directory, GW_PATH("%s/%s", directory, found[i]->d_name))) {
            chosen = i;
            own++;
        }
    if (count > 1 && own != 1)
        gw_die("%s has several archives, such as %s and %s; name one", directory, found[0]->d_name,
               found[1]->d_name);
    bool slash = directory[strlen(directory) - 1] == '/';
    char *path =
        count ? gw_format("%s%s%s", directory, slash ? "" : "/", found[chosen]->d_name) : NULL;
    for (int i = 0; i < count; i++)
        free(found[i]);
    free(found);
    return path;
}

static char *find_anchor(const char *operand)
{
    struct stat file;
    if (stat(operand, &file))
        gw_die("can't read %s: %m", operand);
    if (!S_ISDIR(file.st_mode)) {
        if (!S_ISREG(file.st_mode) || !is_anchor_name(operand))
            gw_die("%s is neither a directory nor an " SUFFIX " file", operand);
        return gw_format("%s", operand);
    }
    char *anchor = anchor_in(operand);
    if (!anchor)
        gw_die("%s has no " SUFFIX " archive and no journals", operand);
    return anchor;
}

static char *take_text(char *raw)
{
    char *valid = gw_text_valid(raw ? raw : "", false);
    free(raw);
    return valid;
}

/* The summary's second line is the command. */
static void screen_description(struct gw_trace *trace)
{
    char *old = trace->description, *line = strstr(old, "\n  ");
    if (!line)
        return;
    line += strlen("\n  ");
    size_t length = strcspn(line, "\n");
    char *command = gw_command_screen_line(line, length);
    trace->description = gw_format("%.*s%s%s", (int)(line - old), old, command, line + length);
    free(command);
    free(old);
}

static void read_anchor(struct gw_loader *loader, OTF2_Reader *reader)
{
    struct gw_trace *trace = loader->trace;
    OTF2_FileSubstrate substrate;
    OTF2_Compression compression;
    OTF2_Reader_GetFileSubstrate(reader, &substrate);
    OTF2_Reader_GetCompression(reader, &compression);
    if (substrate != OTF2_SUBSTRATE_POSIX || compression != OTF2_COMPRESSION_NONE)
        gw_die("%s is compressed or in SIONlib's containers; only plain files can be read",
               trace->anchor);
    OTF2_Reader_GetChunkSize(reader, &trace->event_chunk, &trace->definition_chunk);
    if (GW_MIN(trace->event_chunk, trace->definition_chunk) < OTF2_CHUNK_SIZE_MIN ||
        GW_MAX(trace->event_chunk, trace->definition_chunk) > OTF2_CHUNK_SIZE_MAX)
        gw_die("%s is damaged: its chunk sizes are impossible", trace->anchor);
    char *text, **names;
    OTF2_Reader_GetCreator(reader, &text);
    trace->creator = take_text(text);
    OTF2_Reader_GetDescription(reader, &text);
    trace->description = take_text(text);
    uint32_t count;
    OTF2_Reader_GetPropertyNames(reader, &count, &names);
    for (uint32_t i = 0; i < count; i++) {
        OTF2_Reader_GetProperty(reader, names[i], &text);
        const char *name = gw_loader_text(loader, names[i]), *value = gw_loader_text(loader, text);
        GW_PUSH(trace->properties, {name, value});
        free(text);
    }
    free(names);

    const char *complete = gw_trace_property(&trace->properties, "GPUWRAP::COMPLETE");
    const char *error = gw_trace_property(&trace->properties, "GPUWRAP::CLOCK_ERROR_NS");
    trace->ours = gw_trace_property(&trace->properties, "GPUWRAP::FORMAT_VERSION");
    trace->raw_commands = !gw_trace_property(&trace->properties, "GPUWRAP::COMMANDS_AS_ASKED");
    if (trace->ours && trace->raw_commands)
        screen_description(trace);
    trace->complete = !complete || !strcasecmp(complete, "true");
    trace->clock_error = error ? GW_MIN(GW_MAX(strtoll(error, NULL, 10), -1), INT64_MAX / 4) : -1;
}

static uint32_t attribute_named(const struct gw_trace *trace, const char *name)
{
    GW_EACH (attribute, trace->attributes)
        if (!strcmp(*attribute, name))
            return attribute - trace->attributes.at;
    return GW_NONE;
}

struct gw_trace *gw_trace_open(const char *operand)
{
    struct gw_trace *trace = gw_zalloc(1, sizeof *trace);
    struct gw_loader loader = {.trace = trace};
    trace->anchor = find_anchor(operand);
    trace->stem = gw_format("%.*s", (int)(strlen(trace->anchor) - strlen(SUFFIX)), trace->anchor);
    gw_otf2_die_on_error(GW_PATH("%s is cut off, damaged or not OTF2", trace->anchor));
    OTF2_Reader *reader = OTF2_Reader_Open(trace->anchor);
    if (!reader)
        gw_die("%s is not an OTF2 anchor file", trace->anchor);
    read_anchor(&loader, reader);
    OTF2_Reader_SetSerialCollectiveCallbacks(reader);
    gw_loader_read(&loader, reader);
    OTF2_Reader_Close(reader);
    OTF2_Error_RegisterCallback(NULL, NULL);
    if (!trace->locations.count)
        gw_die("%s has no locations", trace->anchor);
    gw_loader_place(&loader);
    gw_loader_classify(&loader);
    for (int i = 0; i < GW_ATTRIBUTE_COUNT; i++)
        trace->attribute_of[i] = attribute_named(trace, gw_attribute_name(i));

    GW_EACH (group, loader.groups)
        free(group->members);
    free(loader.groups.at);
    free(loader.creators.at);
    free(loader.comms.at);
    free(loader.sources.at);
    gw_intern_free(&loader.raw);
    return trace;
}

void gw_trace_close(struct gw_trace *t)
{
    GW_EACH (place, t->places)
        free(place->properties.at);
    GW_EACH (group, t->groups)
        free(group->properties.at);
    GW_EACH (region, t->regions)
        free(region->label);
    GW_EACH (memory, t->owned)
        free(*memory);
    for (int i = 0; i < GW_ID_KIND_COUNT; i++)
        gw_map_free(&t->ids[i].others);
    gw_map_free(&t->first_sides);
    gw_intern_free(&t->texts);
    void *parts[] = {t->anchor,        t->stem,          t->creator,     t->description,
                     t->properties.at, t->strings.at,    t->places.at,   t->groups.at,
                     t->locations.at,  t->ranks.at,      t->regions.at,  t->contexts.at,
                     t->comms.at,      t->windows.at,    t->members.at,  t->metrics.at,
                     t->attributes.at, t->parameters.at, t->io_files.at, t->io_handles.at,
                     t->owned.at};
    for (size_t i = 0; i < GW_LENGTH(parts); i++)
        free(parts[i]);
    free(t);
}

const char *gw_trace_property(const gw_trace_properties *properties, const char *name)
{
    GW_EACH (property, *properties)
        if (!strcmp(property->name, name))
            return property->value;
    return NULL;
}

char *gw_trace_site(const struct gw_trace *trace, uint32_t context)
{
    const struct gw_trace_context *site = &trace->contexts.at[context];
    if (site->line)
        return gw_format("%s:%u", basename(site->file), site->line);
    return gw_format("%s", site->region == GW_NONE ? "?" : trace->regions.at[site->region].label);
}
