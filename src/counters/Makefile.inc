libtools_a_SOURCES += \
	src/counters/amdgpu.c src/counters/gpu_metrics.c src/counters/gpu_metrics.h \
	src/counters/inventory.c src/counters/inventory.h src/counters/node.c \
	src/counters/papi_check.c src/counters/papi_check.h src/counters/process.c \
	src/counters/process.h \
	src/counters/io.h src/counters/pseudo_file.c src/counters/pseudo_file.h \
	src/counters/node_lock.c src/counters/node_lock.h src/counters/shared.c src/counters/shared.h \
	src/counters/source.h
libc_only_sources += src/counters/near.c src/counters/near.h src/counters/yama.h \
	src/counters/amd_topology.c src/counters/amd_topology.h

if HAVE_PAPI
private_PROGRAMS += lib/gpuwrap/gpuwrap-papi.so
lib_gpuwrap_gpuwrap_papi_so_SOURCES = src/counters/papi_plugin.c
lib_gpuwrap_gpuwrap_papi_so_CFLAGS = $(IN_PROGRAM_COMPILE) $(PAPI_CFLAGS)
lib_gpuwrap_gpuwrap_papi_so_LDFLAGS = $(IN_PROGRAM_LINK)
lib_gpuwrap_gpuwrap_papi_so_LDADD = $(PAPI_LIBS)
TIDY_FLAGS += $(PAPI_CFLAGS)
else
TIDY_SKIP += src/counters/papi_plugin.c
endif
dist_examples_SCRIPTS = share/examples/plot_power.py
