/* kfd.c - the ioctls of /dev/kfd. They are told apart by number alone, because argument structures
 * grow at the end from one release to the next, and their size is part of the request code. */
#include "sim.h"

#include <errno.h>

#define IOCTL(name) _IOC_NR(AMDKFD_IOC_##name)

static int get_version(struct kfd_ioctl_get_version_args *args)
{
    args->major_version = 1;
    args->minor_version = sim_config()->kfd_minor;
    return 0;
}

/* The unmap arguments have the same layout. */
static int set_mapped(struct kfd_ioctl_map_memory_to_gpu_args *args, bool mapped)
{
    int result = memory_set_mapped(args->handle, (void *)args->device_ids_array_ptr,
                                   args->n_devices, mapped);
    args->n_success = result ? 0 : args->n_devices;
    return result;
}

static int available_memory(struct kfd_ioctl_get_available_memory_args *args)
{
    int gpu = sim_gpu_index(args->gpu_id);
    if (gpu < 0)
        return -EINVAL;
    args->available = memory_available(gpu);
    return 0;
}

/* XNACK can be switched on, but no access is ever retried. A negative value only asks. */
static int xnack_mode(struct kfd_ioctl_set_xnack_mode_args *args)
{
    static bool enabled;
    if (args->xnack_enabled >= 0)
        enabled = args->xnack_enabled;
    args->xnack_enabled = enabled;
    return 0;
}

int kfd_ioctl(unsigned long request, void *args)
{
    const uint32_t *id = args; /* first field of the queue and event requests that use it */
    switch (_IOC_NR(request)) {
    case IOCTL(GET_VERSION):
        return get_version(args);
    case IOCTL(GET_CLOCK_COUNTERS):
        return clock_counters(args);
    case IOCTL(GET_PROCESS_APERTURES_NEW):
        return topology_apertures(args);
    case IOCTL(SET_XNACK_MODE):
        return xnack_mode(args);

    case IOCTL(ALLOC_MEMORY_OF_GPU):
        return memory_alloc(args);
    case IOCTL(FREE_MEMORY_OF_GPU):
        return memory_free(*(uint64_t *)args);
    case IOCTL(MAP_MEMORY_TO_GPU):
        return set_mapped(args, true);
    case IOCTL(UNMAP_MEMORY_FROM_GPU):
        return set_mapped(args, false);
    case IOCTL(AVAILABLE_MEMORY):
        return available_memory(args);

    case IOCTL(CREATE_QUEUE):
        return queue_create(args);
    case IOCTL(UPDATE_QUEUE):
        return queue_update(args);
    case IOCTL(DESTROY_QUEUE):
        return queue_destroy(*id);

    case IOCTL(CREATE_EVENT):
        return event_create(args);
    case IOCTL(DESTROY_EVENT):
        return event_destroy(*id);
    case IOCTL(SET_EVENT):
        return event_set(*id);
    case IOCTL(RESET_EVENT):
        return event_reset(*id);
    case IOCTL(WAIT_EVENTS):
        return event_wait(args);

    /* These have no effect where no instruction is executed. */
    case IOCTL(ACQUIRE_VM):
    case IOCTL(SET_MEMORY_POLICY):
    case IOCTL(SET_SCRATCH_BACKING_VA):
    case IOCTL(SET_TRAP_HANDLER):
    case IOCTL(SET_CU_MASK):
    case IOCTL(GET_TILE_CONFIG):
    case IOCTL(ALLOC_QUEUE_GWS):
        return 0;

    /* Debugging, shared virtual memory and sharing between processes are absent. */
    default:
        return -ENOTTY;
    }
}
