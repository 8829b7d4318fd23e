EXTRA_DIST += tests/simgpu/README.md tests/simgpu/include

if HAVE_SIMGPU
check_PROGRAMS += tests/simgpu/libsimgpu.so
tests_simgpu_libsimgpu_so_SOURCES = \
	tests/simgpu/aql.c tests/simgpu/clock.c tests/simgpu/config.c tests/simgpu/drm.c \
	tests/simgpu/event.c tests/simgpu/kernel.c tests/simgpu/kfd.c tests/simgpu/libc.c \
	tests/simgpu/memory.c tests/simgpu/queue.c tests/simgpu/sdma.c tests/simgpu/sim.h \
	tests/simgpu/peers.c tests/simgpu/pm4.c \
	tests/simgpu/symbol.c tests/simgpu/topology.c tests/simgpu/truth.c
tests_simgpu_libsimgpu_so_CFLAGS = $(IN_PROGRAM_COMPILE) $(HSA_CFLAGS) $(SIMGPU_CFLAGS)
tests_simgpu_libsimgpu_so_LDFLAGS = $(IN_PROGRAM_LINK)
tests_simgpu_libsimgpu_so_LDADD = -ldl
TIDY_FLAGS += $(SIMGPU_CFLAGS)
endif
