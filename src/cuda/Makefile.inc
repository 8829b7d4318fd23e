lib_gpuwrap_libgpuwrap_so_SOURCES += src/cuda/probe/cupti.c src/cuda/probe/cupti.h
libtools_a_SOURCES += src/cuda/nvml.c
EXTRA_DIST += src/cuda/include

if HAVE_CUDA
cupti_sources = src/cuda/library.c src/cuda/library.h src/cuda/metrics.c src/cuda/metrics.h

private_PROGRAMS += lib/gpuwrap/gpuwrap-cuda.so lib/gpuwrap/gpuwrap-cuda-counters
lib_gpuwrap_gpuwrap_cuda_so_SOURCES = $(gpu_plugin_sources) $(cupti_sources) src/counters/node_lock.c \
	src/cuda/activity.c src/cuda/calls.c src/cuda/counters.c src/cuda/counters.h src/cuda/load.c \
	src/cuda/guest.c src/cuda/guest.h src/cuda/guest_buffers.c src/cuda/guest_clock.c \
	src/cuda/guest_kinds.c src/cuda/rivals.c src/cuda/subscriber.c src/cuda/turns.c \
	src/cuda/memory.c src/cuda/nvtx.c src/cuda/objects.c src/cuda/operations.c \
	src/cuda/origins.c src/cuda/over_time.c src/cuda/pc_samples.c src/cuda/per_kernel.c \
	src/cuda/plugin.h src/cuda/records.h
lib_gpuwrap_gpuwrap_cuda_so_CFLAGS = $(IN_PROGRAM_COMPILE) $(CUDA_CFLAGS)
lib_gpuwrap_gpuwrap_cuda_so_LDFLAGS = $(IN_PROGRAM_LINK)
lib_gpuwrap_gpuwrap_cuda_so_LDADD = -ldl

lib_gpuwrap_gpuwrap_cuda_counters_SOURCES = $(cupti_sources) src/cuda/counters_tool.c
lib_gpuwrap_gpuwrap_cuda_counters_CFLAGS = $(AM_CFLAGS) $(CUDA_CFLAGS)
lib_gpuwrap_gpuwrap_cuda_counters_LDADD = -ldl
TIDY_FLAGS += $(CUDA_CFLAGS)
else
TIDY_SKIP += src/cuda/ tests/cuda/
endif
