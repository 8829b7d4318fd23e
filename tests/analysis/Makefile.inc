check_PROGRAMS += tests/analysis/list-events
tests_analysis_list_events_SOURCES = tests/analysis/list-events.c
tests_analysis_list_events_CFLAGS = $(SANITIZED)
tests_analysis_list_events_LDADD = $(SANITIZED_LINK)
EXTRA_tests_analysis_list_events_DEPENDENCIES = tests/sanitized/libtools.a

EXTRA_DIST += tests/analysis
CLEANFILES += tests/analysis/planted tests/analysis/planted_gpu tests/analysis/planted_kernel.o
tests/analysis/planted tests/analysis/planted_gpu: tests/analysis/planted.h
if HAVE_OPENMPI
check_DATA += tests/analysis/planted
tests/analysis/planted: tests/analysis/planted.c
	$(ROCM_TEST_BUILD) $(OPENMPI_WRAPPER) $(ROCM_TEST_FLAGS)
endif
if HAVE_EXAMPLE
check_DATA += tests/analysis/planted_gpu
tests/analysis/planted_gpu: tests/analysis/planted_gpu.c tests/analysis/planted_kernel.o \
		tests/rocm/libmock_rccl.so
	$(ROCM_TEST_BUILD) $(EXAMPLE_MPICC) $(ROCM_TEST_FLAGS) $(HIP_LIBS)
endif

check_PROGRAMS += tests/analysis/make-journals
tests_analysis_make_journals_SOURCES = tests/analysis/make-journals.c
tests_analysis_make_journals_LDADD = libtools.a
