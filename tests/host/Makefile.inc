EXTRA_DIST += tests/host

# As programs are built for speed, and for debugging: only the second has frame pointers.
HOST_TESTS = tests/host/scenes-O2 tests/host/scenes-O0
check_DATA += $(HOST_TESTS)
CLEANFILES += $(HOST_TESTS)
$(HOST_TESTS): tests/host/scenes-%: tests/host/scenes.c
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) $(AM_CFLAGS) -g -$* -o $@ $< -ldl

TIDY_SKIP += tests/host/dumper.c
check_PROGRAMS += tests/host/replay
tests_host_replay_SOURCES = tests/host/replay.c tests/host/dump.h
tests_host_replay_CFLAGS = $(TOOLS_COMPILE)
tests_host_replay_LDADD = libtools.a $(LIBDW_LIBS)

.PHONY: bench-host
BENCHMARKS += bench-host
bench-host: all $(HOST_TESTS)
	$(IN_TEST_ENVIRONMENT) $(abs_srcdir)/tests/bench/host-samples $(PARTS)
