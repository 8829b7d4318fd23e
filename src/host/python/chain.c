/* chain.c - a thread's chain of frames, from memory that changes while it is read
 *
 * A chain is read several times, each in one system call. The first that makes sense is the sample:
 * to prefer those that last would favour slow functions. Later ones only vouch for it, and it is
 * trimmed to the outer frames that enough of them have too. */
#include "host/python/internal.h"

enum { WITNESSES = 2, MOST_WITNESSES = 5 };
enum { ENOUGH_READINGS = 10, MOST_READINGS = 32, MOST_RESTARTS = 64 };
enum { PAGE = 4096, COPY_BYTES = 1 << 18 };
enum {
    OWNED_BY_GENERATOR = 1,
    OWNED_BY_NATIVE_CODE = 3
}; /* from 3.12 on, such frames run nothing */

/* The pieces of the process's memory that chains have led to. */
struct copy {
    const struct gw_python *python;
    size_t count, size;
    struct iovec pieces[GW_PY_LONGEST_CHAIN + 2];
    size_t last, last_offset; /* the piece that served last */
    char bytes[COPY_BYTES];
};

static void refresh(struct copy *copy)
{
    struct iovec to = {copy->bytes, copy->size};
    if (process_vm_readv(copy->python->pid, &to, 1, copy->pieces, copy->count, 0) !=
        (ssize_t)copy->size)
        copy->count = copy->size = copy->last = copy->last_offset = 0;
}

/* NULL if it can't be read. With `callers`, what lies before it in its page is fetched too. */
static const char *find(struct copy *copy, uint64_t address, size_t size, bool callers)
{
    for (size_t tried = 0; tried < copy->count; tried++) {
        const struct iovec *piece = &copy->pieces[copy->last];
        uint64_t offset = address - (uintptr_t)piece->iov_base;
        if (offset < piece->iov_len && piece->iov_len - offset >= size)
            return copy->bytes + copy->last_offset + offset;
        copy->last = (copy->last + 1) % copy->count;
        copy->last_offset = copy->last ? copy->last_offset + piece->iov_len : 0;
    }
    uint64_t before = callers ? address % PAGE : 0;
    size_t length = callers ? GW_MAX(PAGE, before + size) : size;
    if (address % sizeof address || copy->count == GW_LENGTH(copy->pieces) ||
        copy->size + length > COPY_BYTES ||
        !gw_python_fetch(copy->python, address - before, copy->bytes + copy->size, length))
        return NULL;
    copy->pieces[copy->count++] = gw_python_range(address - before, length);
    copy->size += length;
    return copy->bytes + copy->size - length + before;
}

static uint64_t word_at(struct copy *copy, uint64_t address)
{
    const char *word = find(copy, address, sizeof address, false);
    return word ? gw_python_word(word, 0) : 0;
}

/* Before 3.11, a frame is an object, with a count of references, and each is called natively. */
static void add_object(struct gw_python_chain *chain, const struct gw_python_layout *l,
                       uint64_t address, const char *frame)
{
    if (!gw_python_word(frame, 0)) {
        chain->count = 0;
        return;
    }
    int64_t instruction = gw_python_int(frame, l->instruction);
    chain->at[chain->count++] = (struct gw_python_link){
        address, gw_python_word(frame, l->code), instruction * (l->minor == 9 ? 1 : 2), 0, true};
}

/* The pointer to the innermost frame is older than the copy, and may lead to frames that have
 * ended. Their caller is running then, and has no top of its stack. From 3.14 on, they have no
 * code. */
static void add_record(struct gw_python_chain *chain, const struct gw_python_layout *l,
                       uint64_t address, const char *frame)
{
    enum { TAG = 1 };
    struct gw_python_link *callee = chain->count ? &chain->at[chain->count - 1] : NULL;
    if (frame[l->owner] >= OWNED_BY_NATIVE_CODE) {
        if (callee) {
            callee->is_entry = true;
            callee->anchor = address;
        }
        return;
    }
    uint64_t code = gw_python_word(frame, l->code) & ~(uint64_t)TAG;
    if (!code ||
        (callee && !callee->is_entry && l->stack_top && gw_python_int(frame, l->stack_top) < 0))
        chain->count = 0;
    if (code)
        chain->at[chain->count++] =
            (struct gw_python_link){address, code, gw_python_word(frame, l->instruction), 0,
                                    l->is_entry && frame[l->is_entry]};
}

/* Leaves the chain empty if it makes no sense. */
static void follow(struct copy *copy, uint64_t address, struct gw_python_chain *chain)
{
    const struct gw_python_layout *l = &copy->python->layout;
    bool makes_sense = true;
    uint64_t passed = 0; /* meeting this again shows a circle */
    chain->count = 0;
    for (size_t step = 1; address && step <= GW_PY_LONGEST_CHAIN; step++) {
        const char *frame =
            address == passed ? NULL : find(copy, address, GW_PY_FRAME_BYTES, !l->generator);
        if (!(makes_sense = frame))
            break;
        (l->generator ? add_object : add_record)(chain, l, address, frame);
        passed = step & (step - 1) ? passed : address;
        address = gw_python_word(frame, l->caller);
        /* A generator that has just yielded has no caller. */
        makes_sense = address || !(l->generator ? gw_python_word(frame, l->generator) != 0
                                                : frame[l->owner] == OWNED_BY_GENERATOR);
    }
    chain->whole = !address;
    chain->count *= makes_sense;
}

/* Returns false if the thread has no frame. */
static bool read_chain(struct copy *copy, uint64_t thread, struct gw_python_chain *chain)
{
    const struct gw_python_layout *l = &copy->python->layout;
    uint64_t holder = l->cframe ? word_at(copy, thread + l->cframe) : thread;
    uint64_t innermost = holder ? word_at(copy, holder + l->frame) : 0;
    follow(copy, innermost, chain);
    chain->is_trimmed = !chain->count;
    /* An object that has ended forgets its caller. One that an earlier reading met may live on. */
    for (size_t i = 1; l->generator && !chain->count && i < GW_MIN(copy->count, MOST_RESTARTS); i++)
        follow(copy, (uintptr_t)copy->pieces[i].iov_base, chain);
    for (size_t i = 0; l->is_entry && i < chain->count; i++)
        if (chain->at[i].is_entry) {
            chain->at[i].anchor = holder;
            break;
        }
    /* A cframe that has ended holds anything. The one that a thread starts with lies within it. */
    return innermost || holder - thread > PAGE;
}

/* How many outer frames they share. All but the innermost of those are at the same instruction. */
static size_t shared_frames(const struct gw_python_chain *a, const struct gw_python_chain *b)
{
    size_t shared = 0;
    while (shared < GW_MIN(a->count, b->count)) {
        const struct gw_python_link *x = &a->at[a->count - 1 - shared];
        const struct gw_python_link *y = &b->at[b->count - 1 - shared];
        if (x->address != y->address || x->code != y->code)
            break;
        shared++;
        if (x->instruction != y->instruction)
            break;
    }
    return shared;
}

/* The most frames that witnesses have shared with the sample, falling. */
struct testimony {
    size_t shared[MOST_WITNESSES];
    int needed;
};

static void hear(struct testimony *t, const struct gw_python_layout *l, size_t shared, size_t count)
{
    /* Objects lie apart, and are read at different moments, so false chains of them recur more. */
    if (shared < count && l->generator)
        t->needed = MOST_WITNESSES;
    for (size_t i = 0; i < MOST_WITNESSES; i++) {
        size_t lesser = GW_MIN(t->shared[i], shared);
        t->shared[i] = GW_MAX(t->shared[i], shared);
        shared = lesser;
    }
}

const struct gw_python_chain *gw_python_chain(const struct gw_python *python, uint64_t thread)
{
    static struct copy copy;
    static struct gw_python_chain sample, witness;
    struct testimony testimony = {.needed = WITNESSES};
    size_t sound = 0;
    copy.python = python;
    copy.count = copy.size = copy.last = copy.last_offset = sample.count = 0;
    /* The first reading finds the pieces, one by one, and so is too slow to be the sample. */
    if (!read_chain(&copy, thread, &witness))
        return NULL;
    for (int reading = 1; reading < (sound ? ENOUGH_READINGS : MOST_READINGS); reading++) {
        refresh(&copy);
        bool is_sample = !sample.count;
        read_chain(&copy, thread, is_sample ? &sample : &witness);
        if (!sample.count || !witness.count)
            continue;
        hear(&testimony, &python->layout, shared_frames(&sample, &witness), sample.count);
        sound = testimony.shared[testimony.needed - 1];
        if (sound == sample.count)
            return &sample;
        if (!testimony.shared[0] && !is_sample) /* not even its root was sound */
            sample.count = 0;
    }
    memmove(sample.at, sample.at + sample.count - sound, sound * sizeof *sample.at);
    sample.count = sound;
    sample.is_trimmed = true;
    return sound ? &sample : NULL;
}
