private_PROGRAMS += lib/gpuwrap/libgpuwrap.so
lib_gpuwrap_libgpuwrap_so_SOURCES = \
	src/probe/define.c src/probe/internal.h src/probe/probe.h src/probe/process.c \
	src/probe/ring.c src/probe/site.c src/probe/stub.c src/probe/stub.h src/probe/thread.c \
	src/probe/period.c src/probe/poll.h src/probe/weak.c \
	src/probe/hip.c src/probe/hip.h src/probe/hip_entries.c src/probe/marker.c src/probe/marker.h \
	src/probe/marker_roctx.c src/probe/rccl.c src/probe/gpu.c src/probe/gpu.h \
	src/probe/rocm_decode.c src/probe/handles.c src/probe/handles.h \
	src/probe/gpu_library.h
nodist_lib_gpuwrap_libgpuwrap_so_SOURCES =
lib_gpuwrap_libgpuwrap_so_CFLAGS = $(IN_PROGRAM_COMPILE)
lib_gpuwrap_libgpuwrap_so_LDFLAGS = $(IN_PROGRAM_LINK) -Wl,--as-needed -Wl,-z,defs
lib_gpuwrap_libgpuwrap_so_LDADD = -ldl
