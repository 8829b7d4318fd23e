# ---- Wrappers, generated from their tables ----

ROCM_TABLES = src/rocm/probe/hip.table src/rocm/probe/rccl.table \
	src/rocm/probe/rocm_decode.table src/rocm/hsa.table
ROCM_GENERATED = $(ROCM_TABLES:.table=.wrappers.h) src/rocm/hsa.slots.h
EXTRA_DIST += $(ROCM_TABLES) src/rocm/generate.py
BUILT_SOURCES += $(ROCM_GENERATED)
CLEANFILES += $(ROCM_GENERATED)

GENERATE_ROCM = $(AM_V_GEN)$(MKDIR_P) $(@D) && $(PYTHON) $(srcdir)/src/rocm/generate.py
%.wrappers.h: %.table src/rocm/generate.py
	$(GENERATE_ROCM) wrappers $< >$@.new && mv $@.new $@
%.slots.h: %.table src/rocm/generate.py
	$(GENERATE_ROCM) slots $< >$@.new && mv $@.new $@

# ---- What needs no ROCm to build ----

lib_gpuwrap_libgpuwrap_so_SOURCES += \
	src/rocm/probe/gpu_library.h src/rocm/probe/hip.c src/rocm/probe/hip.h \
	src/rocm/probe/hip_entries.c src/rocm/probe/hip_transfers.c src/rocm/probe/rccl.c \
	src/rocm/probe/rocm_decode.c src/rocm/probe/roctx.c src/rocm/probe/sdk.c

markerdir = $(libdir)
marker_PROGRAMS = lib/libgpuwrap-roctx.so
pkginclude_HEADERS = src/rocm/include/gpuwrap/roctx.h
lib_libgpuwrap_roctx_so_SOURCES = src/rocm/roctx_library.c
lib_libgpuwrap_roctx_so_CFLAGS = $(IN_PROGRAM_COMPILE)
lib_libgpuwrap_roctx_so_LDFLAGS = -shared -Wl,-soname,libgpuwrap-roctx.so

# ---- The plugins for HSA and for rocprofiler-sdk ----

if HAVE_ROCM
private_PROGRAMS += lib/gpuwrap/gpuwrap-rocm.so
lib_gpuwrap_gpuwrap_rocm_so_SOURCES = $(gpu_plugin_sources) \
	src/rocm/api.c src/rocm/blit.c src/rocm/blit.h src/rocm/blocking.c src/rocm/claim.c \
	src/rocm/copy.c src/rocm/descriptor.c src/rocm/descriptor.h src/rocm/device.c \
	src/rocm/dispatch.c src/rocm/kernel.c src/rocm/load.c \
	src/rocm/memory.c src/rocm/operation.c src/rocm/plugin.h src/rocm/queue.c src/rocm/queue.h \
	src/rocm/announced.c src/rocm/announced.h src/rocm/watch.c \
	src/rocm/batch.c src/rocm/bridge.h src/rocm/create.c src/rocm/doorbell.c src/rocm/later.h \
	src/rocm/idle_sdk.c src/rocm/launch.c src/rocm/packet.h src/rocm/reported.c src/rocm/rocprofv3.c \
	src/rocm/signal.c src/rocm/table.c src/rocm/table.h src/rocm/timer.c src/rocm/timer.h \
	src/counters/amd_topology.c src/counters/amd_topology.h src/counters/node_lock.c
lib_gpuwrap_gpuwrap_rocm_so_CFLAGS = $(IN_PROGRAM_COMPILE) $(HSA_CFLAGS)
lib_gpuwrap_gpuwrap_rocm_so_LDFLAGS = $(IN_PROGRAM_LINK)
lib_gpuwrap_gpuwrap_rocm_so_LDADD = -ldl
TIDY_FLAGS += $(HSA_CFLAGS)

private_PROGRAMS += lib/gpuwrap/gpuwrap-rocm-sdk.so
lib_gpuwrap_gpuwrap_rocm_sdk_so_SOURCES = src/rocm/sdk/client.c src/rocm/sdk/interface.h
lib_gpuwrap_gpuwrap_rocm_sdk_so_CFLAGS = $(IN_PROGRAM_COMPILE)
lib_gpuwrap_gpuwrap_rocm_sdk_so_LDFLAGS = $(IN_PROGRAM_LINK)
lib_gpuwrap_gpuwrap_rocm_sdk_so_LDADD = -ldl
endif

# ---- HIP programs ----

# HIP sources are compiled by hipcc and linked by the C compiler.
HIP_COMPILE = $(HIPCC) $(addprefix --offload-arch=,$(GPU_ARCHS)) -std=c++17 -O2 -gdwarf-4 -fPIC \
	$(WARNINGS) -Wno-unused-command-line-argument -I$(srcdir)/src/rocm/include
HIP_LIBS = $(ROCM_LDFLAGS) -lamdhip64 -lstdc++ -lm -lpthread
%.o: %.hip
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)$(HIP_COMPILE) -c -o $@ $<

# ---- gpuwrap doctor, and its self-test ----

EXTRA_DIST += src/rocm/self_test.hip

if HAVE_HIPCC
private_PROGRAMS += lib/gpuwrap/self-test-check
lib_gpuwrap_self_test_check_SOURCES = src/rocm/self_test.h src/rocm/self_test_check.c
lib_gpuwrap_self_test_check_CFLAGS = $(AM_CFLAGS) $(HDF5_CFLAGS)
lib_gpuwrap_self_test_check_LDADD = $(HDF5_LIBS)

private_PROGRAMS += lib/gpuwrap/self-test
lib_gpuwrap_self_test_SOURCES =
lib_gpuwrap_self_test_LDADD = src/rocm/self_test.o $(HIP_LIBS)
src/rocm/self_test.o: src/rocm/self_test.h
CLEANFILES += src/rocm/self_test.o
endif

include share/examples/Makefile.inc
include tests/simgpu/Makefile.inc
include tests/rocm/Makefile.inc
