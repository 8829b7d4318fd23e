/* subscriber.c - CUPTI's one subscription, which serves the plugin and its guest */
#include "cuda/guest.h"

enum { DOMAINS = 16 }; /* more than any release has */
enum { OURS = 1, GUESTS = 2 };

_Atomic bool gw_guest_is_subscribed;

static CUpti_SubscriberHandle subscriber;
static CUpti_CallbackFunc own_callback;
static CUpti_CallbackFunc _Atomic guest_callback;
static void *_Atomic guest_data;
static _Atomic uint8_t wanted[DOMAINS][GW_CALLBACK_IDS];

static bool is_known(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    return (unsigned)domain < DOMAINS && id < GW_CALLBACK_IDS;
}

/* The guest's callbacks lie outside ours, so their time is not counted as the call's. */
static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    uint8_t by = is_known(domain, id)
                     ? atomic_load_explicit(&wanted[domain][id], memory_order_relaxed)
                     : GUESTS;
    CUpti_CallbackFunc guest = by & GUESTS && !gw_cuda_inside ? guest_callback : NULL;
    bool leaves = guest &&
                  (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API) &&
                  ((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_EXIT;
    if (guest && !leaves)
        guest(guest_data, domain, id, data);
    if (by & OURS)
        own_callback(unused, domain, id, data);
    if (leaves)
        guest(guest_data, domain, id, data);
}

CUptiResult gw_subscriber_start(CUpti_CallbackFunc own)
{
    own_callback = own;
    return GW_CUPTI(Subscribe, &subscriber, on_callback, NULL);
}

void gw_subscriber_stop(void)
{
    GW_CUPTI(Unsubscribe, subscriber);
}

void gw_subscriber_enable(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    wanted[domain][id] |= OURS;
    GW_CUPTI(EnableCallback, 1, subscriber, domain, id);
}

/* ---- The guest ---- */

static bool is_guest(CUpti_SubscriberHandle handle)
{
    return gw_guest_is_subscribed && handle == subscriber;
}

CUptiResult gw_guest_Subscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc function,
                               void *data)
{
    if (!handle)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (atomic_exchange(&gw_guest_is_subscribed, true))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    guest_data = data;
    guest_callback = function;
    *handle = subscriber;
    return CUPTI_SUCCESS;
}

CUptiResult gw_guest_EnableCallback(uint32_t on, CUpti_SubscriberHandle handle,
                                    CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    if (!is_guest(handle))
        return CUPTI_ERROR_INVALID_PARAMETER;
    bool known = is_known(domain, id);
    CUptiResult result = known && wanted[domain][id] & OURS
                             ? CUPTI_SUCCESS
                             : GW_CUPTI(EnableCallback, on, handle, domain, id);
    if (known && !result && on)
        wanted[domain][id] |= GUESTS;
    else if (known && !result)
        wanted[domain][id] &= ~GUESTS;
    return result;
}

static void want_domain(CUpti_CallbackDomain domain)
{
    for (CUpti_CallbackId id = 0; is_known(domain, id); id++)
        wanted[domain][id] |= GUESTS;
}

/* Ours must not be off even for a moment, or a call of another thread would lack its end. */
static void drop_domain(CUpti_CallbackDomain domain)
{
    uint8_t by = 0;
    for (CUpti_CallbackId id = 0; is_known(domain, id); id++)
        by |= wanted[domain][id];
    if (by == GUESTS)
        GW_CUPTI(EnableDomain, 0, subscriber, domain);
    for (CUpti_CallbackId id = 0; by & GUESTS && is_known(domain, id); id++)
        if (atomic_fetch_and(&wanted[domain][id], ~GUESTS) == GUESTS && by & OURS)
            GW_CUPTI(EnableCallback, 0, subscriber, domain, id);
    gw_cupti_forget_error(); /* not every number is an id */
}

CUptiResult gw_guest_EnableDomain(uint32_t on, CUpti_SubscriberHandle handle,
                                  CUpti_CallbackDomain domain)
{
    if (!is_guest(handle) || !domain || !is_known(domain, 0))
        return CUPTI_ERROR_INVALID_PARAMETER;
    CUptiResult result = on ? GW_CUPTI(EnableDomain, on, handle, domain) : CUPTI_SUCCESS;
    if (!result)
        (on ? want_domain : drop_domain)(domain);
    return result;
}

CUptiResult gw_guest_EnableAllDomains(uint32_t on, CUpti_SubscriberHandle handle)
{
    if (!is_guest(handle))
        return CUPTI_ERROR_INVALID_PARAMETER;
    CUptiResult result = on ? GW_CUPTI(EnableAllDomains, on, handle) : CUPTI_SUCCESS;
    for (unsigned domain = 1; !result && domain < DOMAINS; domain++)
        (on ? want_domain : drop_domain)(domain);
    return result;
}

CUptiResult gw_guest_GetCallbackState(uint32_t *on, CUpti_SubscriberHandle handle,
                                      CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    CUptiResult result = GW_CUPTI(GetCallbackState, on, handle, domain, id);
    if (!result && is_known(domain, id) && !(wanted[domain][id] & GUESTS))
        *on = 0;
    return result;
}

CUptiResult gw_guest_Unsubscribe(CUpti_SubscriberHandle handle)
{
    CUptiResult result = gw_guest_EnableAllDomains(0, handle);
    if (!result) {
        guest_callback = NULL;
        gw_guest_is_subscribed = false;
    }
    return result;
}

void gw_guest_drop_subscription(void)
{
    gw_guest_Unsubscribe(subscriber);
}
