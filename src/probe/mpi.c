/* mpi.c - finding out which MPI a process has loaded, and binding the entry stubs to its plugin
 *
 * No lock is taken, since the loader's may be held: threads that race all store the same values. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>

#include "pmpi/entry.h"

/* What a function that no library defines returns. Any value but 0 is an error in every MPI. */
enum { NO_LIBRARY_ERROR = 16 };

/* File names say little: Cray MPICH, Intel MPI and MVAPICH all have their own. */
static const struct abi {
    const char *mark; /* a symbol that programs built for the ABI refer to */
    const char *plugin;
} abis[] = {
    {"ompi_mpi_comm_world", "gpuwrap-openmpi.so"},
    {"MPIR_Dup_fn", "gpuwrap-mpich.so"},
};

GW_TLS struct gw_mpi_thread gw_mpi_thread;
static atomic_bool reached; /* a call has come through a stub to some library */

static void *base_of(const void *address)
{
    Dl_info info;
    return address && dladdr(address, &info) ? info.dli_fbase : NULL;
}

/* The mark must be in the very library that has the functions, which rules out a layer that
 * translates another ABI to a known one. */
static const struct abi *abi_of(const Dl_info *library)
{
    const struct abi *found = NULL;
    void *handle = dlopen(library->dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    for (size_t i = 0; handle && !found && i < sizeof abis / sizeof *abis; i++)
        if (base_of(dlsym(handle, abis[i].mark)) == library->dli_fbase)
            found = &abis[i];
    if (handle)
        dlclose(handle);
    return found;
}

/* The file that defines `name` ahead of the probe in the search order; NULL if none does. */
static const char *shadowing_file(const char *name)
{
    Dl_info by;
    const ElfW(Sym) *symbol = NULL;
    void *address = dlsym(RTLD_DEFAULT, name);
    bool found = !gw_is_in_probe(address) &&
                 dladdr1(address, &by, (void **)&symbol, RTLD_DL_SYMENT) && symbol;
    /* A program that takes a function's address may have a mere jump under its name. */
    return found && symbol->st_shndx != SHN_UNDEF ? by.dli_fname : NULL;
}

static void note_shadowing(void)
{
    for (size_t i = 0; i < gw_mpi_symbol_count; i++) {
        const struct gw_mpi_symbol *symbol = &gw_mpi_symbols[i];
        bool matters = symbol->language == GW_MPI_C &&
                       gw_mpi_functions[symbol->function].handler != GW_HANDLER_plain;
        const char *file = matters ? shadowing_file(symbol->name) : NULL;
        if (file) {
            gw_note(true, 0,
                    "%s defines %s itself, so calls of it are not recorded; link the program "
                    "without that PMPI tool, or put the tool in LD_PRELOAD",
                    file, symbol->name);
            return;
        }
    }
}

static gw_mpi_adopter *find_adopter(const void *next)
{
    static gw_mpi_adopter *_Atomic adopter;
    static atomic_bool failed;
    if (adopter || failed)
        return adopter;

    Dl_info library;
    void *init = gw_symbol_next("PMPI_Init");
    if (!dladdr(init ? init : next, &library))
        return NULL;
    const struct abi *abi = init ? abi_of(&library) : NULL;
    if (!abi) {
        GW_NOTE_ONCE(true,
                     "MPI calls are not recorded: %s has neither Open MPI's nor MPICH's ABI; "
                     "run with an MPI that has one of them",
                     library.dli_fname);
        return NULL;
    }
    void *plugin = gw_plugin_open(abi->plugin);
    gw_mpi_adopter *found = plugin ? (gw_mpi_adopter *)dlsym(plugin, GW_MPI_ADOPTER) : NULL;
    if (!found)
        failed = true;
    else if (!atomic_exchange(&adopter, found))
        note_shadowing();
    return found;
}

static int run_without_library(struct gw_mpi_entry *entry, uintptr_t *args, const void *caller)
{
    (void)caller;
    const struct gw_mpi_function *function = entry->function;
    int result = NO_LIBRARY_ERROR;
    if (!strcmp(function->region.name, "MPI_Initialized") ||
        !strcmp(function->region.name, "MPI_Finalized"))
        *(int *)args[0] = result = 0;
    unsigned ierror = entry->language == GW_MPI_C ? 0 : function->place[GW_ARG_ierror];
    if (ierror && args[ierror - 1])
        *(int *)args[ierror - 1] = result;
    return result;
}

static int no_library(void)
{
    return NO_LIBRARY_ERROR;
}

/* Big-number libraries, among others, have functions with names like mpi_init. */
static bool could_be_foreign(const char *name)
{
    return name[0] == 'm' && name[strlen(name) - 1] != '_';
}

static bool has_profiling_twin(const char *name, const void *next)
{
    char twin[1 + sizeof gw_mpi_symbols->name] = "p";
    memcpy(twin + 1, name, strlen(name) + 1);
    return base_of(gw_symbol_next(twin)) == base_of(next);
}

static int compare_names(const void *name, const void *symbol)
{
    return strcmp(name, ((const struct gw_mpi_symbol *)symbol)->name);
}

static const struct gw_mpi_symbol *find_symbol(const char *name)
{
    return bsearch(name, gw_mpi_symbols, gw_mpi_symbol_count, sizeof *gw_mpi_symbols,
                   compare_names);
}

/* Returns the wrapper, or NULL. */
static void *wrap(const struct gw_mpi_symbol *symbol, void *next)
{
    struct gw_mpi_entry *entry = &gw_mpi_entries[symbol->entry];
    gw_mpi_adopter *adopt = find_adopter(next);
    void *before = NULL;
    /* Manglings share an entry. One that leads elsewhere is another tool calling on. */
    if (!adopt || (!atomic_compare_exchange_strong(&entry->next, &before, next) && before != next))
        return NULL;
    return adopt(entry, gw_mpi_entry_code[symbol->entry], symbol->name);
}

void *gw_mpi_bind(struct gw_stub *stub)
{
    gw_restore_weak_references();
    void *next = gw_symbol_next(stub->name);
    if (could_be_foreign(stub->name) && !(next && has_profiling_twin(stub->name, next)))
        return next ? gw_stub_set(stub, next) : (void *)no_library;

    const struct gw_mpi_symbol *symbol = find_symbol(stub->name);
    struct gw_mpi_entry *entry = &gw_mpi_entries[symbol->entry];
    entry->function = &gw_mpi_functions[symbol->function];
    entry->language = symbol->language;
    entry->words = symbol->words;
    if (!next) { /* one may yet be loaded, so nothing is settled */
        gw_mpi_runner *none = NULL;
        atomic_compare_exchange_strong(&entry->run, &none, run_without_library);
        return gw_mpi_entry_code[symbol->entry];
    }
    reached = true;
    void *wrapper = gw_domains() & GW_DOMAIN_MPI ? wrap(symbol, next) : NULL;
    void *target = wrapper ? wrapper : next;
    dlerror();
    /* A library that is loaded late asks for the version before it trusts its weak references, so
     * this one always comes back here. */
    return strcmp(stub->name, "MPI_Get_version") ? gw_stub_set(stub, target) : target;
}

/* A program whose calls all go round the stubs would otherwise leave an empty trace unexplained. */
__attribute__((destructor)) static void note_bypass(void)
{
    if (reached || !(gw_domains() & GW_DOMAIN_MPI))
        return;
    int saved = errno, used = 0;
    int (*initialized)(int *) = (int (*)(int *))dlsym(RTLD_NEXT, "PMPI_Initialized");
    dlerror();
    if (initialized && !initialized(&used) && used)
        gw_note(true, 0,
                "MPI calls are not recorded: the program calls PMPI directly, as with a linked-in "
                "PMPI tool; link it without the tool, or put the tool in LD_PRELOAD");
    errno = saved;
}
