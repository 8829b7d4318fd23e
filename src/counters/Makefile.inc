libtools_a_SOURCES += \
	src/archive/convert/accounts.c src/archive/convert/counters.h src/archive/convert/csv.c \
	src/archive/convert/csv.h src/archive/convert/derived.c src/archive/convert/join.c \
	src/archive/convert/rocprofv3.c src/archive/convert/samples.c src/archive/convert/series.c \
	src/archive/convert/stacks.c src/archive/merge/samples.c \
	src/counters/amdgpu.c src/counters/counters.c src/counters/counters.h src/counters/node.c \
	src/counters/gpu_metrics.c src/counters/gpu_metrics.h src/counters/inventory.c \
	src/counters/inventory.h src/counters/seat.c src/counters/seat.h \
	src/counters/papi_check.c src/counters/process.c src/counters/process.h \
	src/counters/pseudo_file.c src/counters/pseudo_file.h src/counters/shared.c \
	src/counters/shared.h src/counters/source.h src/counters/stacks.h src/util/demangle.h
if HAVE_LIBDW
libtools_a_SOURCES += src/counters/stack_tree.c src/counters/stack_tree.h src/counters/stacks.c \
	src/counters/unwind.c src/counters/unwind.h
else
libtools_a_SOURCES += src/counters/stacks_absent.c
TIDY_SKIP += src/counters/unwind.c
endif
TOOLS_LINK += $(HDF5_SCALES_LIBS) $(CSV_LIBS) -ldl

common_sources += src/counters/near.c src/counters/near.h src/counters/papi.h \
	src/journal/rocprofv3.h
bin_gpuwrap_SOURCES += src/rocm/topology.c src/rocm/topology.h src/wrapper/hardware.c \
	src/wrapper/hardware.h src/wrapper/rocprofv3.c
lib_gpuwrap_libgpuwrap_so_SOURCES += src/probe/cpu_counters.c

private_PROGRAMS += lib/gpuwrap/gpuwrap-resume
lib_gpuwrap_gpuwrap_resume_SOURCES = src/wrapper/resume.c src/util/alloc.c src/util/file.c \
	src/util/log.c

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
