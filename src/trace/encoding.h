/* encoding.h - OTF2's event records: the one table from which they are written and read
 *
 * A file is a run of chunks. A chunk has a header with its byte order, then records, then padding.
 * A record is a type, a length and a body. Most integers are packed: a count, and that many bytes.
 */
#ifndef GW_ENCODING_H
#define GW_ENCODING_H

enum { GW_CHUNK_HEADER_BYTES = 18, GW_LITTLE_ENDIAN = 0x42, GW_BIG_ENDIAN = 0x23 };

/* X(letter, encoding, member, ids): the fields that events have.
 *
 * `member` is where struct gw_event has the field. `ids` is the kind of definition that it names,
 * or NONE for a number. A capital letter means that the definition must exist. */
#define GW_EVENT_FIELD_KINDS(X)                                                                    \
    X('R', UINT32, subject, REGION)                                                                \
    X('C', UINT32, subject, COMM)                                                                  \
    X('W', UINT32, subject, RMA_WIN)                                                               \
    X('H', UINT32, subject, IO_HANDLE)                                                             \
    X('P', UINT32, subject, PARAMETER)                                                             \
    X('X', UINT32, subject, CALLING_CONTEXT)                                                       \
    X('c', UINT32, subject, COMM)                                                                  \
    X('d', UINT32, subject, IO_FILE)                                                               \
    X('S', UINT32, id, STRING)                                                                     \
    X('g', UINT32, id, GROUP)                                                                      \
    X('n', UINT32, id, INTERRUPT_GENERATOR)                                                        \
    X('i', UINT64, id, NONE) /* a request, a matching id, a lock, or a parameter's value */        \
    X('s', INT64, id, NONE)                                                                        \
    X('e', TIME, id, NONE)     /* when the event ends */                                           \
    X('p', UINT32, peer, NONE) /* or root */                                                       \
    X('t', UINT32, tag, NONE)                                                                      \
    X('f', UINT32, flags, NONE)                                                                    \
    X('o', BYTE, operation, NONE)                                                                  \
    X('b', UINT64, bytes, NONE)                                                                    \
    X('r', UINT64, received, NONE)

/* BYTE and TIME have 1 and 8 bytes. The others are packed. */
enum gw_encoding { GW_AS_BYTE, GW_AS_UINT32, GW_AS_UINT64, GW_AS_INT64, GW_AS_TIME };

/* Folds away if the letter is a constant. */
static inline enum gw_encoding gw_encoding_of(char letter)
{
#define X(own, encoding, member, ids) letter == own ? GW_AS_##encoding:
    return GW_EVENT_FIELD_KINDS(X) GW_AS_BYTE;
#undef X
}

/* X(name, OTF2's name, type, has a length, fields), with the fields in the order of the library's
 * arguments. */
#define GW_EVENTS(X)                                                                               \
    X(BUFFER_FLUSH, BufferFlush, 10, 1, "e")                                                       \
    X(MEASUREMENT, MeasurementOnOff, 11, 1, "o")                                                   \
    X(ENTER, Enter, 12, 0, "R")                                                                    \
    X(LEAVE, Leave, 13, 0, "R")                                                                    \
    X(SEND, MpiSend, 14, 1, "pCtb")                                                                \
    X(ISEND, MpiIsend, 15, 1, "pCtbi")                                                             \
    X(ISEND_COMPLETE, MpiIsendComplete, 16, 0, "i")                                                \
    X(IRECV_REQUEST, MpiIrecvRequest, 17, 0, "i")                                                  \
    X(RECV, MpiRecv, 18, 1, "pCtb")                                                                \
    X(IRECV, MpiIrecv, 19, 1, "pCtbi")                                                             \
    X(REQUEST_TEST, MpiRequestTest, 20, 0, "i")                                                    \
    X(REQUEST_CANCELLED, MpiRequestCancelled, 21, 0, "i")                                          \
    X(COLLECTIVE_BEGIN, MpiCollectiveBegin, 22, 1, "")                                             \
    X(COLLECTIVE_END, MpiCollectiveEnd, 23, 1, "oCpbr")                                            \
    X(PARAMETER_STRING, ParameterString, 32, 1, "PS")                                              \
    X(PARAMETER_INT, ParameterInt, 33, 1, "Ps")                                                    \
    X(PARAMETER_UNSIGNED, ParameterUnsignedInt, 34, 1, "Pi")                                       \
    X(WINDOW_CREATE, RmaWinCreate, 35, 1, "W")                                                     \
    X(WINDOW_DESTROY, RmaWinDestroy, 36, 1, "W")                                                   \
    X(RMA_COLLECTIVE_BEGIN, RmaCollectiveBegin, 37, 1, "")                                         \
    X(RMA_COLLECTIVE_END, RmaCollectiveEnd, 38, 1, "ofWpbr")                                       \
    X(RMA_GROUP_SYNC, RmaGroupSync, 39, 1, "fWg")                                                  \
    X(RMA_LOCK, RmaRequestLock, 40, 1, "Wpio")                                                     \
    X(RMA_UNLOCK, RmaReleaseLock, 43, 1, "Wpi")                                                    \
    X(RMA_SYNC, RmaSync, 44, 1, "Wpo")                                                             \
    X(RMA_PUT, RmaPut, 46, 1, "Wpbi") /* on a stream, a copy to the host */                        \
    X(RMA_GET, RmaGet, 47, 1, "Wpbi") /* on a stream, any other copy */                            \
    X(RMA_ATOMIC, RmaAtomic, 48, 1, "Wpobri")                                                      \
    X(RMA_COMPLETE, RmaOpCompleteBlocking, 49, 1, "Wi")                                            \
    X(RMA_COMPLETE_NON_BLOCKING, RmaOpCompleteNonBlocking, 50, 1, "Wi")                            \
    X(RMA_TEST, RmaOpTest, 51, 1, "Wi")                                                            \
    X(RMA_COMPLETE_REMOTE, RmaOpCompleteRemote, 52, 1, "Wi")                                       \
    X(FORK, ThreadFork, 53, 1, "of") /* `operation` is the paradigm, `flags` the team's size */    \
    X(JOIN, ThreadJoin, 54, 1, "o")                                                                \
    X(TEAM_BEGIN, ThreadTeamBegin, 55, 1, "c")                                                     \
    X(TEAM_END, ThreadTeamEnd, 56, 1, "c")                                                         \
    X(ACQUIRE_LOCK, ThreadAcquireLock, 57, 1, "otf") /* the paradigm, the lock and the order */    \
    X(RELEASE_LOCK, ThreadReleaseLock, 58, 1, "otf")                                               \
    X(THREAD_BEGIN, ThreadBegin, 63, 1, "ci")                                                      \
    X(THREAD_END, ThreadEnd, 65, 1, "ci")                                                          \
    X(SAMPLE, CallingContextSample, 68, 1, "Xfn") /* `flags` is the unwind distance */             \
    X(IO_OPEN, IoCreateHandle, 69, 1, "Hoft")     /* `tag` has the status flags */                 \
    X(IO_CLOSE, IoDestroyHandle, 70, 1, "H")                                                       \
    X(IO_SEEK, IoSeek, 72, 1, "Hsob") /* `bytes` is the new position */                            \
    X(IO_DELETE, IoDeleteFile, 74, 1, "od")                                                        \
    X(IO_BEGIN, IoOperationBegin, 75, 1, "Hofbi")                                                  \
    X(IO_TEST, IoOperationTest, 76, 1, "Hi")                                                       \
    X(IO_ISSUED, IoOperationIssued, 77, 1, "Hi")                                                   \
    X(IO_COMPLETE, IoOperationComplete, 78, 1, "Hbi")                                              \
    X(IO_CANCELLED, IoOperationCancelled, 79, 1, "Hi")                                             \
    X(PROGRAM_END, ProgramEnd, 84, 1, "s")                                                         \
    X(ICOLLECTIVE_REQUEST, NonBlockingCollectiveRequest, 85, 1, "i")                               \
    X(ICOLLECTIVE_COMPLETE, NonBlockingCollectiveComplete, 86, 1, "oCpbri")                        \
    X(COMM_CREATE, CommCreate, 87, 1, "C")                                                         \
    X(COMM_DESTROY, CommDestroy, 88, 1, "C")

/* Events that hold a list, and so have code of their own. */
#define GW_LIST_EVENTS(X) X(METRIC, Metric, 31, 1, "") X(PROGRAM_BEGIN, ProgramBegin, 83, 1, "")

/* An event's kind is the type of its record. Any record that has no row is OTHER. */
#define X(name, otf2, type, has_length, fields) GW_EVENT_##name = type, GW_OTF2_##otf2 = type,
enum gw_event_kind { GW_EVENT_OTHER, GW_EVENTS(X) GW_LIST_EVENTS(X) };
#undef X

/* The types of the records that are no events. */
enum {
    GW_OTF2_EndOfChunk,
    GW_OTF2_EndOfBuffer,
    GW_OTF2_EndOfFile,
    GW_OTF2_ChunkHeader,
    GW_OTF2_FIRST_RECORD = 5, /* those below are the framing's own */
    GW_OTF2_MappingTable = 5, /* this and the next, in a location's definitions */
    GW_OTF2_ClockOffset = 6,
    GW_OTF2_Timestamp = 5, /* this and the next, before an event */
    GW_OTF2_AttributeList = 6,
};

#endif
