/* stand_in.h - a stand-in for CUPTI and the driver, which a test program plays
 *
 * It keeps to what CUPTI was seen to do on an H100 and an H200. The runtime's callback encloses the
 * driver's. A record is placed at the launch, with the top bit of its kind set. Only a flush clears
 * that: for operations that have ended, up to the first that has not. A flush closes the open
 * buffer, and only a forced one returns a buffer with an unfinished record. */
#ifndef STAND_IN_H
#define STAND_IN_H

#include <cupti.h>

enum { NULL_STREAM = 7 };

/* CUpti_ActivityMemcpy6, which not all headers have. */
struct counted_copy {
    CUpti_ActivityMemcpy5 copy;
    uint64_t count;
};

uint64_t stand_in_now(void);
void stand_in_resource(CUpti_CallbackId id);

/* Calls back around `body`, if that is given. Either id may be 0. */
struct stand_in_call {
    CUpti_CallbackId runtime, driver;
    void (*body)(void);
    const void *arguments;
    int result;
};
void stand_in_call(struct stand_in_call call);

/* Within a call: places a copy of `record`, with the call's correlation id at `correlation` in it.
 * The operation has ended once the copy has an end time. */
void *stand_in_place(const void *record, uint32_t *correlation);

#endif
