"""Describes each MPI call of an archive, and the records inside it, in short lines of text.

It uses OTF2's low-level reader, since the high-level one can't read intercommunicators.
"""

import collections
import dataclasses

import _otf2

ROOTS = {2**32 - 1: "-", 2**32 - 2: "root", 2**32 - 3: "bystander"}
DEFINITIONS = "String Region Location LocationGroup Group Comm InterComm RmaWin IoHandle IoRegularFile Attribute"


@dataclasses.dataclass
class Call:
    name: str  # without "MPI_"
    location: int
    depth: int
    records: list


def word(constant):
    return str(constant).rpartition(".")[2]


def target(rank):
    return "all" if rank == 2**32 - 1 else rank


class Archive:
    """`calls[rank]` lists the calls in order of entry, thread by thread. `outside[rank]` has the records in no call."""

    def __init__(self, directory):
        self.defs = collections.defaultdict(dict)
        self.calls, self.outside = collections.defaultdict(list), collections.defaultdict(list)
        self._handlers = []  # OTF2 keeps no reference to them
        reader = _otf2.Reader_Open(f"{directory}/trace.otf2")
        _otf2.Reader_SetSerialCollectiveCallbacks(reader)
        self._read_definitions(reader)
        for location in self.defs["Location"]:
            _otf2.Reader_SelectLocation(reader, location)
        _otf2.Reader_OpenDefFiles(reader)
        _otf2.Reader_OpenEvtFiles(reader)
        for location, (*_, group) in self.defs["Location"].items():
            process = self.name("LocationGroup", group).split()
            if process[:2] == ["MPI", "Rank"] and len(process) == 3:
                self._describe(int(process[2]), location, self._read_events(reader, location))
        _otf2.Reader_Close(reader)

    def _read_definitions(self, reader):
        callbacks = _otf2.GlobalDefReaderCallbacks_New()
        for kind in DEFINITIONS.split():
            table = self.defs[kind.removeprefix("Inter")]
            self._handlers.append(lambda _, ref, *fields, table=table: table.__setitem__(ref, fields))
            getattr(_otf2, f"GlobalDefReaderCallbacks_Set{kind}Callback")(callbacks, self._handlers[-1])
        source = _otf2.Reader_GetGlobalDefReader(reader)
        _otf2.Reader_RegisterGlobalDefCallbacks(reader, source, callbacks, None)
        _otf2.Reader_ReadAllGlobalDefinitions(reader, source)

    def _read_events(self, reader, location):
        if local := _otf2.Reader_GetDefReader(reader, location):
            _otf2.Reader_ReadAllLocalDefinitions(reader, local)
            _otf2.Reader_CloseDefReader(reader, local)
        events, callbacks = [], _otf2.EvtReaderCallbacks_New()

        def keep(kind, attributes, fields):
            if kind == "IoOperationBegin":
                count = _otf2.AttributeList_GetNumberOfElements(attributes) if attributes else 0
                found = [_otf2.AttributeList_GetAttributeByIndex(attributes, index) for index in range(count)]
                offsets = [value.uint64 for ref, _, value in found if self.name("Attribute", ref) == "Offset"]
                fields = (*fields, offsets[0] if offsets else "?")
            events.append((kind, fields))

        for setter in dir(_otf2):
            kind = setter.removeprefix("EvtReaderCallbacks_Set").removesuffix("Callback")
            if kind != setter and kind.startswith(("Enter", "Leave", "Mpi", "NonBlocking", "Comm", "Rma", "Io")):
                self._handlers.append(lambda *given, kind=kind: keep(kind, given[4], given[5:]))
                getattr(_otf2, setter)(callbacks, self._handlers[-1])
        source = _otf2.Reader_GetEvtReader(reader, location)
        _otf2.Reader_RegisterEvtCallbacks(reader, source, callbacks, None)
        _otf2.Reader_ReadAllLocalEvents(reader, source)
        _otf2.Reader_CloseEvtReader(reader, source)
        return events

    def name(self, kind, ref):
        return self.defs["String"].get(self.defs[kind][ref][0], [""])[0]

    def comm(self, ref):
        return self.name("Comm", ref).removeprefix("MPI_COMM_")

    def members(self, *groups):
        return "|".join(sorted(",".join(map(str, self.defs["Group"][group][-1])) or "self" for group in groups))

    def _describe(self, rank, location, events):
        stack, started = [], {}
        for kind, fields in events:
            if kind == "Enter":
                stack.append(Call(self.name("Region", fields[0]).removeprefix("MPI_"), location, len(stack), []))
                self.calls[rank].append(stack[-1])
            elif kind == "Leave":
                stack.pop()
            elif text := self._message(kind, fields, started) or self._rma(kind, fields, started) or self._io(
                kind, fields, started
            ):
                (stack[-1].records if stack else self.outside[rank]).append(text)

    def _message(self, kind, fields, started):
        """A completion is described by what its id was given to, or by "?" if another thread started it."""
        match kind, fields:
            case "MpiSend" | "MpiRecv" | "MpiIsend" | "MpiIrecv", (peer, comm, tag, size, *request):
                if kind == "MpiIsend":
                    started[request[0]] = tag
                return f"{kind[3:].lower()} {self.comm(comm)} {peer} {tag} {size}"
            case "MpiIsendComplete", (request,):
                return f"sent {started.get(request, '?')}"
            case "MpiIrecvRequest" | "NonBlockingCollectiveRequest", _:
                return "posted"
            case "MpiRequestTest" | "MpiRequestCancelled", _:
                return kind.removeprefix("MpiRequest").lower()
            case "MpiCollectiveEnd" | "NonBlockingCollectiveComplete", (operation, comm, root, sent, received, *_):
                if word(operation).endswith("HANDLE"):
                    return f"on {self.comm(comm)}"
                return f"{word(operation)} {self.comm(comm)} {ROOTS.get(root, root)} {sent} {received}"
            case "CommCreate", (comm,):
                return f"create {self.members(*self.defs['Comm'][comm][1:-2])}"
            case "CommDestroy", (comm,):
                return f"destroy {self.comm(comm)}"

    def _rma(self, kind, fields, started):
        match kind, fields:
            case "RmaPut" | "RmaGet", (window, peer, size, matching):
                started[window, matching] = peer
                return f"{kind[3:].lower()} {self.name('RmaWin', window)} {peer} {size}"
            case "RmaAtomic", (window, peer, how, sent, received, matching):
                started[window, matching] = peer
                return f"{word(how)} {self.name('RmaWin', window)} {peer} {sent} {received}"
            case "RmaOpCompleteNonBlocking" | "RmaOpCompleteRemote", (window, matching):
                return f"{'arrived' if kind.endswith('Remote') else 'done'} {started.get((window, matching), '?')}"
            case "RmaOpTest", _:
                return "test"
            case "RmaWinCreate", (window,):
                return f"window on {self.comm(self.defs['RmaWin'][window][1])}"
            case "RmaWinDestroy", (window,):
                return f"destroy {self.name('RmaWin', window)}"
            case "RmaCollectiveEnd", (operation, *_):
                return word(operation)
            case "RmaGroupSync", (_, _, group):
                return f"with {self.members(group)}"
            case "RmaRequestLock" | "RmaAcquireLock", (_, peer, _, how):
                return f"lock {target(peer)} {word(how)}"
            case "RmaReleaseLock", (_, peer, _):
                return f"unlock {target(peer)}"
            case "RmaSync", _:
                return "sync"

    def _io(self, kind, fields, started):
        match kind, fields:
            case "IoCreateHandle", (handle, access, *_):
                _, file, _, _, comm, _ = self.defs["IoHandle"][handle]
                return f"open {self.name('IoRegularFile', file)} {word(access)} {self.comm(comm)}"
            case "IoDestroyHandle", _:
                return "close"
            case "IoDeleteFile", (_, file):
                return f"delete {self.name('IoRegularFile', file)}"
            case "IoSeek", (*_, whence, result):
                return f"seek {word(whence)} {'?' if result == 2**64 - 1 else result}"
            case "IoOperationBegin", (handle, mode, flags, size, matching, offset):
                started["io", handle, matching] = word(mode)
                return f"{word(mode)} {size} at {offset}" + " together" * bool(flags.value & 2)
            case "IoOperationIssued", _:
                return "issued"
            case "IoOperationTest", _:
                return "test"
            case "IoOperationComplete", (handle, size, matching):
                return f"did {started.get(('io', handle, matching), '?')} {size}"

    def names(self, rank):
        return [call.name for call in self.calls[rank]]

    def records(self, rank):
        return [text for call in self.calls[rank] for text in call.records] + self.outside[rank]

    def ends(self, rank):
        """Its ends of messages and of collectives that move data, whether they blocked or not."""
        records = (text.replace("isend", "send").replace("irecv", "recv") for text in self.records(rank))
        return [text for text in records if text.startswith(("send", "recv")) or text[0].isupper()]
