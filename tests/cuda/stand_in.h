/* stand_in.h - a stand-in for CUPTI and the driver, which a test program plays
 *
 * It keeps to what CUPTI 13 was seen to do on an H100: the runtime's callback encloses the
 * driver's, a record is placed at the launch and stays unreadable until its operation ends, a flush
 * closes the open buffer, and only a forced one returns a buffer with an unfinished record. */
#ifndef STAND_IN_H
#define STAND_IN_H

#include <cupti.h>

enum { NULL_STREAM = 7 };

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

/* Within a call: a zeroed record, which stand_in_end() makes readable. */
void *stand_in_record(size_t size, uint32_t *correlation);
void stand_in_end(void *record, CUpti_ActivityKind kind);

#endif
