EXTRA_DIST += tests/run tests/e2e tests/tools

# `make check ONLY='tests/e2e/a.bats ...'` runs just those files.
check-local: $(check_PROGRAMS) $(check_DATA)
	BUILD=$(abs_builddir) $(srcdir)/tests/run \
		$(if $(ONLY),$(addprefix $(srcdir)/,$(ONLY)),$(UNIT_TESTS) $(srcdir)/tests/e2e/*.bats)

.PHONY: check-programs bench tidy-flags tidy-skip
check-programs: all
	$(MAKE) $(check_PROGRAMS) $(check_DATA)

# One after the other, whatever -j says: each needs the machine to itself.
bench: all
	for benchmark in $(BENCHMARKS); do $(MAKE) $$benchmark || exit; done

tidy-flags:
	@echo $(AM_CPPFLAGS) $(AM_CFLAGS) $(TIDY_FLAGS)

tidy-skip:
	@echo $(TIDY_SKIP)

check_PROGRAMS += tests/programs/subject tests/programs/libskew.so
tests_programs_subject_SOURCES = tests/programs/subject.c tests/programs/ledger.h
tests_programs_subject_LDADD = -ldl
tests_programs_libskew_so_SOURCES = tests/programs/skew.c
tests_programs_libskew_so_CFLAGS = $(AM_CFLAGS) -fPIC
tests_programs_libskew_so_LDFLAGS = -shared
tests_programs_libskew_so_LDADD = -ldl -lm

EXTRA_DIST += tests/programs/talker.c
CLEANFILES += tests/programs/talker tests/programs/talker-mpich
TALKER_BUILD = -D_GNU_SOURCE $(AM_CFLAGS) -Wno-stringop-overflow -g -O1 -o $@ $<
if HAVE_OPENMPI
check_DATA += tests/programs/talker
tests/programs/talker: tests/programs/talker.c tests/programs/ledger.h
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(OPENMPI_CC) $(TALKER_BUILD)
endif
if HAVE_MPICH
check_DATA += tests/programs/talker-mpich
tests/programs/talker-mpich: tests/programs/talker.c tests/programs/ledger.h
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(MPICH_CC) $(TALKER_BUILD)
endif
