/* encoding.h - the numbers in OTF2's files, which the conversion writes and the analysis reads
 *
 * A chunk has a header with its byte order, then records, then padding. A record is a type, a
 * length and a body. Most integers are a length byte and that many bytes. */
#ifndef GW_ENCODING_H
#define GW_ENCODING_H

enum { GW_CHUNK_HEADER_BYTES = 18, GW_LITTLE_ENDIAN = 0x42, GW_BIG_ENDIAN = 0x23 };

/* Types of records, by OTF2's names. */
enum {
    GW_OTF2_EndOfChunk,
    GW_OTF2_EndOfBuffer,
    GW_OTF2_EndOfFile,
    GW_OTF2_ChunkHeader,
    GW_OTF2_FIRST_RECORD = 5, /* those below are the framing's own */

    /* In a location's definitions. */
    GW_OTF2_MappingTable = 5,
    GW_OTF2_ClockOffset = 6,

    /* In its events. */
    GW_OTF2_Timestamp = 5,
    GW_OTF2_AttributeList = 6,
    GW_OTF2_BufferFlush = 10,
    GW_OTF2_MeasurementOnOff = 11,
    GW_OTF2_Enter = 12,
    GW_OTF2_Leave = 13,
    GW_OTF2_MpiSend = 14,
    GW_OTF2_MpiIsend = 15,
    GW_OTF2_MpiIsendComplete = 16,
    GW_OTF2_MpiIrecvRequest = 17,
    GW_OTF2_MpiRecv = 18,
    GW_OTF2_MpiIrecv = 19,
    GW_OTF2_MpiRequestTest = 20,
    GW_OTF2_MpiRequestCancelled = 21,
    GW_OTF2_MpiCollectiveBegin = 22,
    GW_OTF2_MpiCollectiveEnd = 23,
    GW_OTF2_OmpFork = 24,
    GW_OTF2_OmpTaskCreate = 28,
    GW_OTF2_OmpTaskSwitch = 29,
    GW_OTF2_OmpTaskComplete = 30,
    GW_OTF2_Metric = 31,
    GW_OTF2_ParameterString = 32,
    GW_OTF2_ParameterInt = 33,
    GW_OTF2_ParameterUnsignedInt = 34,
    GW_OTF2_RmaWinCreate = 35,
    GW_OTF2_RmaWinDestroy = 36,
    GW_OTF2_RmaCollectiveBegin = 37,
    GW_OTF2_RmaCollectiveEnd = 38,
    GW_OTF2_RmaGroupSync = 39,
    GW_OTF2_RmaRequestLock = 40,
    GW_OTF2_RmaReleaseLock = 43,
    GW_OTF2_RmaSync = 44,
    GW_OTF2_RmaPut = 46,
    GW_OTF2_RmaGet = 47,
    GW_OTF2_RmaAtomic = 48,
    GW_OTF2_RmaOpCompleteBlocking = 49,
    GW_OTF2_RmaOpCompleteNonBlocking = 50,
    GW_OTF2_RmaOpTest = 51,
    GW_OTF2_RmaOpCompleteRemote = 52,
    GW_OTF2_ThreadBegin = 63,
    GW_OTF2_ThreadEnd = 65,
    GW_OTF2_CallingContextEnter = 66,
    GW_OTF2_CallingContextLeave = 67,
    GW_OTF2_CallingContextSample = 68,
    GW_OTF2_IoCreateHandle = 69,
    GW_OTF2_IoDestroyHandle = 70,
    GW_OTF2_IoSeek = 72,
    GW_OTF2_IoDeleteFile = 74,
    GW_OTF2_IoOperationBegin = 75,
    GW_OTF2_IoOperationTest = 76,
    GW_OTF2_IoOperationIssued = 77,
    GW_OTF2_IoOperationComplete = 78,
    GW_OTF2_IoOperationCancelled = 79,
    GW_OTF2_ProgramBegin = 83,
    GW_OTF2_ProgramEnd = 84,
    GW_OTF2_NonBlockingCollectiveRequest = 85,
    GW_OTF2_NonBlockingCollectiveComplete = 86,
    GW_OTF2_CommCreate = 87,
    GW_OTF2_CommDestroy = 88,
};

#endif
