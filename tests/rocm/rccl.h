/* rccl.h - the part of RCCL's interface that mock_rccl.hip implements */
#ifndef RCCL_H
#define RCCL_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct comm *ncclComm_t;
typedef struct {
    char internal[128];
} ncclUniqueId;
enum { ncclInt8 = 0, ncclFloat16 = 6, ncclFloat32 = 7, ncclFloat64 = 8, ncclSum = 0 };
enum { ncclInvalidArgument = 4 };

int ncclGetUniqueId(ncclUniqueId *id);
int ncclCommInitRank(ncclComm_t *comm, int size, ncclUniqueId id, int rank);
int ncclCommInitAll(ncclComm_t *comms, int size, const int *devices);
int ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *part, void *config);
int ncclCommDestroy(ncclComm_t comm);
int ncclCommCount(ncclComm_t comm, int *size);
int ncclCommUserRank(ncclComm_t comm, int *rank);
int ncclGroupStart(void);
int ncclGroupEnd(void);
int ncclSend(const void *from, size_t count, int type, int peer, ncclComm_t comm, void *stream);
int ncclRecv(void *to, size_t count, int type, int peer, ncclComm_t comm, void *stream);
int ncclAllReduce(const void *from, void *to, size_t count, int type, int op, ncclComm_t comm,
                  void *stream);
int ncclBroadcast(const void *from, void *to, size_t count, int type, int root, ncclComm_t comm,
                  void *stream);
int ncclReduce(const void *from, void *to, size_t count, int type, int op, int root,
               ncclComm_t comm, void *stream);
int ncclAllToAll(const void *from, void *to, size_t count, int type, ncclComm_t comm, void *stream);
int ncclAllToAllv(const void *from, const size_t *sent, const size_t *from_places, void *to,
                  const size_t *received, const size_t *to_places, int type, ncclComm_t comm,
                  void *stream);
int ncclAllGather(const void *from, void *to, size_t count, int type, ncclComm_t comm,
                  void *stream);

#ifdef __cplusplus
}
#endif

#endif
