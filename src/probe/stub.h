/* stub.h - entry points that suit any signature
 *
 * A stub is a piece of code that jumps through a pointer, leaving arguments, stack and return
 * address as they are. The probe has a stock of them, and library.h gives one to each function that
 * is wrapped. Until the pointer is set, each call asks the function's binder where to go. */
#ifndef GW_STUB_H
#define GW_STUB_H

#include "probe/module.h"

#define GW_STUB_COUNT 32768 /* an MPI and its Fortran bindings take up to 5,000 */

struct gw_stub {
    void *_Atomic target;
    void *_Atomic data;         /* for a target that asks for it, below */
    void *real;                 /* the library's own function */
    const void *row;            /* what its family's table says of that */
    const gw_symbol *symbol;    /* in the library */
    struct gw_library *library; /* NULL while the stub is free */
};

/* Returns the function that this call goes to, never NULL. To settle it for all later calls, it
 * also passes it to gw_stub_set(). errno is restored afterwards. */
typedef void *gw_binder(struct gw_stub *stub);

static inline void *gw_stub_set(struct gw_stub *stub, void *target)
{
    atomic_store_explicit(&stub->target, target, memory_order_release);
    return target;
}

#pragma GCC visibility push(hidden)

extern struct gw_stub gw_stubs[GW_STUB_COUNT];
extern size_t gw_stubs_used; /* those from here on are free */

/* An unbound stub of the library's; NULL if none is left. Only one thread may call these two. */
struct gw_stub *gw_stub_new(struct gw_library *library);
void gw_stubs_free(const struct gw_library *library);

void *gw_stub_code(const struct gw_stub *stub);

/* The stub whose code starts at `address`, or NULL. */
struct gw_stub *gw_stub_at(const void *address);

/* The function behind `address` if that is a stub, and else `address`. */
static inline void *gw_behind_stub(void *address)
{
    const struct gw_stub *stub = gw_stub_at(address);
    return stub ? stub->real : address;
}

/* ---- Targets that tell shared code which stub was called ---- */

/* Goes on to the function in `data`, having set gw_stub_called. */
void gw_stub_announce(void);
extern GW_TLS const struct gw_stub *gw_stub_called;

/* Each puts that many integer arguments in an array. `data` points to a structure that starts with
 * a pointer to a function, which is called with that structure, the array and the return address.
 */
void gw_stub_gather_6(void);
void gw_stub_gather_8(void);
void gw_stub_gather_14(void);

#pragma GCC visibility pop

#endif
