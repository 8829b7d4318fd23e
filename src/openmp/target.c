/* target.c - offload: a target construct is a call that issues a GPU's work, like one of HIP's
 *
 * OMPT tells of these only from LLVM 17 on, so the runtimes' functions get stubs. All their
 * arguments are integers or pointers. */
#include "probe/gpu.h"

#define FUNCTION(name, cls, own_flags)                                                             \
    {                                                                                              \
        {name, GW_API_OPENMP, GW_CLASS_##cls}, GW_API_OPENMP, GW_DOMAIN_OPENMP, .flags = own_flags \
    }
static const struct gw_function target = FUNCTION("omp target", OMP_TARGET, GW_FUNCTION_ISSUES),
                                data = FUNCTION("omp target data", GPU_COPY, GW_FUNCTION_ISSUES),
                                update =
                                    FUNCTION("omp target update", GPU_COPY, GW_FUNCTION_ISSUES),
                                copy = FUNCTION("omp_target_memcpy", GPU_COPY, GW_FUNCTION_ISSUES);

/* A name that ends in `*` stands for all that start so. The first that fits holds. */
static const struct row {
    const char *name;
    const struct gw_function *function;
} rows[] = {
    {"__tgt_target_data_update*", &update},
    {"__tgt_target_data_*", &data},
    {"__tgt_target_nowait_query", NULL},
    {"__tgt_target_kernel_replay", NULL},
    {"__tgt_target*", &target},
    {"GOMP_target_ext", &target},
    {"GOMP_target_update_ext", &update},
    {"GOMP_target_data_ext", &data},
    {"GOMP_target_end_data", &data},
    {"GOMP_target_enter_exit_data", &data},
    {"omp_target_memcpy", &copy},
    {"omp_target_memcpy_rect", &copy},
};

enum { ON_HOST = -2 }; /* the device of a construct whose `if` is false, in GCC */

GW_GPU_PERSONALITY()

/* LLVM's runtime returns at once if it has no device, but GCC's then runs the body on the host. */
static bool stays_on_host(const struct gw_stub *stub, const gw_word *args)
{
    if (*gw_stub_name(stub) != 'G')
        return false;
    int (*count_devices)(void) = gw_symbol_in(&stub->library->module, "omp_get_num_devices");
    return (stub->row == &target && (int)args[0] == ON_HOST) || !count_devices || !count_devices();
}

#define WORDS(type) type a, type b, type c, type d, type e, type f, type g, type h, type i, type j
#define MORE_WORDS(type) type k, type l, type m, type n, type o, type p
static gw_word run(WORDS(gw_word), MORE_WORDS(gw_word))
{
    GW_GPU_UNWINDABLE();
    const struct gw_stub *stub = gw_stub_called;
    __typeof__(&run) real = stub->real;
    if (stays_on_host(stub, &a))
        return real(WORDS(), MORE_WORDS());
    struct gw_gpu_call call = {.library = stub->library};
    gw_gpu_begin(&call, stub->row, GW_CALLER, GW_STREAM_UNKNOWN);
    gw_word result = real(WORDS(), MORE_WORDS());
    gw_gpu_end(&call);
    return result;
}

static bool includes(const struct gw_module *module)
{
    return gw_module_find(module, "__tgt_register_lib") ||
           gw_module_find(module, "GOMP_offload_register_ver");
}

static const void *row_of(struct gw_library *library, const char *name)
{
    (void)library;
    for (const struct row *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
        size_t length = strcspn(row->name, "*");
        if (*name == *row->name && !strncmp(name, row->name, length + !row->name[length]))
            return row->function;
    }
    return NULL;
}

static void *bind_function(struct gw_stub *stub)
{
    stub->data = run;
    return gw_stub_set(stub,
                       gw_domains() & GW_DOMAIN_OPENMP ? (void *)gw_stub_announce : stub->real);
}

const struct gw_family gw_offload_family = {
    .calls = "OpenMP offload", .includes = includes, .row = row_of, .bind = bind_function};
