/* nvtx.c - NVTX's ranges, marks and names, as markers. They need neither CUPTI nor a GPU.
 *
 * Each domain has a stack of its own, so the pushes of named domains may cross those of the default
 * one. They are recorded as start/stop ranges. */
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "cuda/plugin.h"
#include "probe/marker.h"

enum { MAX_OPEN = 64, WIDE_BYTES = 1024 };

typedef const nvtxEventAttributes_t *event;

/* NCCL marks each of its calls, which are regions already. */
static struct nvtxDomainRegistration_st *const nccl_domain = (void *)&nccl_domain;

static __thread struct open_range {
    nvtxDomainHandle_t domain;
    nvtxRangeId_t id;
} open_ranges[MAX_OPEN];
static __thread int open_count, open_beyond;

/* The result lasts until this thread's next call. Only the locale could say more than ASCII. */
static const char *narrow(const wchar_t *text)
{
    static __thread char bytes[WIDE_BYTES];
    char *end = bytes;
    for (*end = 0; text && *text && end < bytes + WIDE_BYTES - sizeof "\\U12345678"; text++)
        end += sprintf(end, *text > 0 && *text < 0x80 ? "%c" : "\\U%08x", (unsigned)*text);
    return bytes;
}

static const char *message_of(event e)
{
    switch (e ? e->messageType : NVTX_MESSAGE_UNKNOWN) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return e->message.ascii;
    case NVTX_MESSAGE_TYPE_UNICODE:
        return narrow(e->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return (const char *)e->message.registered;
    default:
        return NULL;
    }
}

/* ---- The default domain ---- */

static void mark(const char *name)
{
    gw_marker_mark(GW_API_NVTX, name);
}

static nvtxRangeId_t start(const char *name)
{
    static _Atomic uint64_t last;
    nvtxRangeId_t id = GW_NVTX_RANGE | ++last;
    gw_marker_start(GW_API_NVTX, name, id);
    return id;
}

static void stop(nvtxRangeId_t id)
{
    if (id)
        gw_marker_stop(GW_API_NVTX, id);
}

static int push(const char *name)
{
    return gw_marker_push(GW_API_NVTX, name);
}

static int pop(void)
{
    return gw_marker_pop(GW_API_NVTX);
}

#define OTHER_FORMS(type, function, result)                                                        \
    static type function##_wide(const wchar_t *name)                                               \
    {                                                                                              \
        result function(narrow(name));                                                             \
    }                                                                                              \
    static type function##_event(event e)                                                          \
    {                                                                                              \
        result function(message_of(e));                                                            \
    }
OTHER_FORMS(void, mark, )
OTHER_FORMS(nvtxRangeId_t, start, return )
OTHER_FORMS(int, push, return )

static void name_thread(uint32_t tid, const char *name)
{
    if (name && gw_domains() & GW_DOMAIN_MARKER)
        GW_DEFINE(NAME, tid, .what = GW_NAMED_THREAD, .text = gw_text(name));
}

static void name_stream(CUstream stream, const char *name)
{
    if (name && gw_domains() & GW_DOMAIN_MARKER)
        gw_cuda_name_stream(stream, name);
}

/* ---- Named domains and registered strings. A handle is the text, kept once and for good. ---- */

static void *keep_text(const char *text)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *tree;
    char *copy = strdup(text ? text : "");
    pthread_mutex_lock(&lock);
    char **kept = copy ? tsearch(copy, &tree, (int (*)(const void *, const void *))strcmp) : NULL;
    char *result = kept ? *kept : NULL;
    pthread_mutex_unlock(&lock);
    if (result != copy)
        free(copy);
    return result;
}

static nvtxDomainHandle_t create_domain(const char *name)
{
    bool doubled = name && !strcmp(name, "NCCL") && gw_domains() & GW_DOMAIN_RCCL;
    return doubled ? nccl_domain : keep_text(name);
}

static nvtxDomainHandle_t create_domain_wide(const wchar_t *name)
{
    return create_domain(narrow(name));
}

static nvtxStringHandle_t register_string(nvtxDomainHandle_t domain, const char *text)
{
    (void)domain;
    return keep_text(text);
}

static nvtxStringHandle_t register_string_wide(nvtxDomainHandle_t domain, const wchar_t *text)
{
    return register_string(domain, narrow(text));
}

static void domain_mark(nvtxDomainHandle_t domain, event e)
{
    if (domain != nccl_domain)
        mark_event(e);
}

static nvtxRangeId_t domain_start(nvtxDomainHandle_t domain, event e)
{
    return domain == nccl_domain ? 0 : start_event(e);
}

static void domain_stop(nvtxDomainHandle_t domain, nvtxRangeId_t id)
{
    (void)domain;
    stop(id);
}

static int level_in(nvtxDomainHandle_t domain)
{
    int level = 0;
    for (int i = 0; i < open_count; i++)
        level += open_ranges[i].domain == domain;
    return level;
}

static int domain_push(nvtxDomainHandle_t domain, event e)
{
    if (!domain)
        return push_event(e);
    int level = level_in(domain) + open_beyond;
    if (open_count < MAX_OPEN && !open_beyond) {
        open_ranges[open_count++] = (struct open_range){domain, domain_start(domain, e)};
    } else {
        open_beyond++;
        GW_NOTE_ONCE(NVTX_TOO_DEEP, .number = MAX_OPEN);
    }
    return level;
}

static int domain_pop(nvtxDomainHandle_t domain)
{
    if (!domain)
        return pop();
    if (open_beyond)
        return level_in(domain) + --open_beyond;
    for (int i = open_count; i--;)
        if (open_ranges[i].domain == domain) {
            stop(open_ranges[i].id);
            memmove(open_ranges + i, open_ranges + i + 1, (--open_count - i) * sizeof *open_ranges);
            return level_in(domain);
        }
    return -1;
}

/* Each copy of NVTX in the process calls this, through NVTX_INJECTION64_PATH. */
GW_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
#define HOOK(module, id, function)                                                                 \
    {                                                                                              \
        NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##id, (NvtxFunctionPointer)(function)        \
    }
    static const struct hook {
        NvtxCallbackModule module;
        unsigned id;
        NvtxFunctionPointer function;
    } hooks[] = {
        HOOK(CORE, MarkA, mark),
        HOOK(CORE, MarkW, mark_wide),
        HOOK(CORE, MarkEx, mark_event),
        HOOK(CORE, RangeStartA, start),
        HOOK(CORE, RangeStartW, start_wide),
        HOOK(CORE, RangeStartEx, start_event),
        HOOK(CORE, RangeEnd, stop),
        HOOK(CORE, RangePushA, push),
        HOOK(CORE, RangePushW, push_wide),
        HOOK(CORE, RangePushEx, push_event),
        HOOK(CORE, RangePop, pop),
        HOOK(CORE, NameOsThreadA, name_thread),
        HOOK(CUDA, NameCuStreamA, name_stream),
        HOOK(CUDART, NameCudaStreamA, name_stream),
        HOOK(CORE2, DomainCreateA, create_domain),
        HOOK(CORE2, DomainCreateW, create_domain_wide),
        HOOK(CORE2, DomainRegisterStringA, register_string),
        HOOK(CORE2, DomainRegisterStringW, register_string_wide),
        HOOK(CORE2, DomainMarkEx, domain_mark),
        HOOK(CORE2, DomainRangeStartEx, domain_start),
        HOOK(CORE2, DomainRangeEnd, domain_stop),
        HOOK(CORE2, DomainRangePushEx, domain_push),
        HOOK(CORE2, DomainRangePop, domain_pop),
    };
    NvtxInitializeInjectionNvtxFunc_t linked = gw_nvtx_linked_tool((void *)get_table);
    if (linked)
        return linked(get_table);
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    if (!callbacks || !gw_domains())
        return 0;
    for (const struct hook *hook = hooks; hook < hooks + sizeof hooks / sizeof *hooks; hook++) {
        NvtxFunctionTable table;
        unsigned size;
        if (callbacks->GetModuleFunctionTable(hook->module, &table, &size) && hook->id <= size &&
            table[hook->id])
            *table[hook->id] = hook->function;
    }
    return 1;
}
