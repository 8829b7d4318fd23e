/* doctor.h - `gpuwrap doctor`: what this installation can trace here, and why not */
#ifndef GW_DOCTOR_H
#define GW_DOCTOR_H

#include <stdbool.h>

/* Prints the ROCm part to stdout. Returns false if the self-test was asked for and failed. */
bool gw_doctor_rocm(bool self_test);

#endif
