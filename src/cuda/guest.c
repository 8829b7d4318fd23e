/* guest.c - the functions that a guest gets in place of CUPTI's */
#include "cuda/guest.h"

#include "cuda/probe/cupti.h"

/* In 13.0 and 13.1 this only adds the subscriber's name. */
#define gw_guest_Subscribe_v2 gw_guest_Subscribe

/* For the kinds that we use, there is nothing to dump. */
static CUptiResult gw_guest_ActivityEnableAndDump(CUpti_ActivityKind kind)
{
    CUptiResult result = gw_guest_ActivityEnable(kind);
    if (result || gw_activity_uses(kind))
        return result;
    GW_CUPTI(ActivityDisable, kind);
    return GW_CUPTI(ActivityEnableAndDump, kind);
}

/* CUPTI stays up for our sake, and only the guest is forgotten. */
static CUptiResult gw_guest_Finalize(void)
{
    gw_guest_drop_subscription();
    gw_guest_drop_kinds();
    gw_guest_ActivityFlushAll(0);
    gw_guest_drop_buffers();
    gw_guest_drop_clock();
    return CUPTI_SUCCESS;
}

static CUptiResult gw_guest_IsTracingSessionRunning(uint8_t *is_running)
{
    if (is_running)
        *is_running = gw_guest_kinds_on > 0;
    return is_running ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

static void *replacement_of(const char *name)
{
    static const struct shared {
        const char *name;
        void *function;
    } table[] = {
#define X(name) {"cupti" #name, (void *)gw_guest_##name},
        GW_CUPTI_SHARED(X)
#undef X
    };
    for (const struct shared *row = table; row < table + sizeof table / sizeof *table; row++)
        if (!strcmp(row->name, name))
            return row->function;
    return NULL;
}

static bool needs_cupti_alone(const char *name)
{
#define X(function) !strcmp(name, "cupti" #function) ||
    /* From 13.2 on, such a subscriber may have buffers and layouts of records of its own. */
    return GW_CUPTI_UNSHARED(X)(!strcmp(name, "cuptiSubscribe_v2") &&
                                gw_cupti_version >= GW_CUPTI_13_2);
#undef X
}

static void *share(const char *name, void *function)
{
    void *replacement = replacement_of(name);
    bool attached = (replacement || needs_cupti_alone(name)) && gw_cuda_attach(function);
    /* A guest that is at work would stand in that call's way untraced too. */
    if (attached && needs_cupti_alone(name) && !gw_guest_is_subscribed && !gw_guest_kinds_on) {
        gw_cuda_detach("uses a part of CUPTI that can't be shared");
        attached = false;
    }
    if (attached && replacement)
        return replacement;
    bool has_subscribed = gw_cupti_version;
    return has_subscribed ? gw_cupti_in_open_copy(name, function) : function;
}

GW_PLUGIN_OFFERS(share);
