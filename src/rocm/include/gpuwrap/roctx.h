/* gpuwrap/roctx.h - markers for programs that are built without ROCm
 *
 * These are the functions of AMD's ROCTx. Link with -lgpuwrap-roctx: the calls do next to nothing
 * until the program runs under gpuwrap. Use this header instead of AMD's, not beside it. */
#ifndef GPUWRAP_ROCTX_H
#define GPUWRAP_ROCTX_H

#include <stdint.h>

#ifndef GPUWRAP_ROCTX_API
#define GPUWRAP_ROCTX_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef uint64_t roctx_range_id_t;
typedef uint64_t roctx_thread_id_t;
struct hsa_agent_s;
struct ihipStream_t;

/* A moment. */
GPUWRAP_ROCTX_API void roctxMarkA(const char *message);

/* Nested ranges of one thread. Both return the range's level, from 0; a pop with nothing to close
 * returns a negative number. */
GPUWRAP_ROCTX_API int roctxRangePushA(const char *message);
GPUWRAP_ROCTX_API int roctxRangePop(void);

/* Ranges that may cross each other, and end on another thread. */
GPUWRAP_ROCTX_API roctx_range_id_t roctxRangeStartA(const char *message);
GPUWRAP_ROCTX_API void roctxRangeStop(roctx_range_id_t id);

#define roctxMark roctxMarkA
#define roctxRangePush roctxRangePushA
#define roctxRangeStart roctxRangeStartA

/* The rest return 0 on success. */

/* Stops or resumes recording for one thread, or with 0 for the whole process. */
GPUWRAP_ROCTX_API int roctxProfilerPause(roctx_thread_id_t thread);
GPUWRAP_ROCTX_API int roctxProfilerResume(roctx_thread_id_t thread);
GPUWRAP_ROCTX_API int roctxGetThreadId(roctx_thread_id_t *thread);

/* Names for the timeline. */
GPUWRAP_ROCTX_API int roctxNameOsThread(const char *name);
GPUWRAP_ROCTX_API int roctxNameHsaAgent(const char *name, const struct hsa_agent_s *agent);
GPUWRAP_ROCTX_API int roctxNameHipDevice(const char *name, int device);
GPUWRAP_ROCTX_API int roctxNameHipStream(const char *name, const struct ihipStream_t *stream);

#ifdef __cplusplus
}
#endif

#endif
