EXTRA_DIST += tests/counters
COUNTER_TESTS = tests/counters/load tests/counters/reporter
check_DATA += $(COUNTER_TESTS)
CLEANFILES += $(COUNTER_TESTS) tests/counters/waves.o

# As programs are built for speed: with no frame pointers.
tests/counters/load: tests/counters/load.c lib/libgpuwrap-roctx.so
	$(ROCM_TEST_BUILD) $(CC) $(ROCM_TEST_FLAGS) -O2 -fomit-frame-pointer -ldl
tests/counters/reporter: tests/counters/reporter.c lib/gpuwrap/libgpuwrap.so
	$(ROCM_TEST_BUILD) $(CC) $(ROCM_TEST_FLAGS)

check_PROGRAMS += tests/counters/long-run
tests_counters_long_run_SOURCES = tests/counters/long_run.c
tests_counters_long_run_LDADD = libtools.a -lm

if HAVE_EXAMPLE
COUNTER_TESTS += tests/counters/waves
tests/counters/waves.o: HIP_COMPILE += -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX \
	$(filter -I%,$(shell $(EXAMPLE_MPICC) -show))
tests/counters/waves.o: tests/rocm/scene.h
tests/counters/waves: tests/counters/waves.o
	$(ROCM_TEST_BUILD) $(EXAMPLE_MPICC) $(ROCM_TEST_FLAGS) $(HIP_LIBS)
endif

.PHONY: bench-counters
BENCHMARKS += bench-counters
bench-counters: all tests/counters/load tests/counters/reporter tests/counters/long-run
	$(IN_TEST_ENVIRONMENT) $(abs_srcdir)/tests/bench/counters-cost
