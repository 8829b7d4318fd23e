/* journal.h - the fuzz target, for drivers other than libFuzzer */
#ifndef FUZZ_JOURNAL_H
#define FUZZ_JOURNAL_H

#include <stddef.h>
#include <stdint.h>

/* How many inputs were readable enough to reach the merge. */
extern size_t fuzz_merged;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
