EXTRA_DIST += tests/run tests/e2e tests/tools

# `make check ONLY='tests/e2e/a.bats ...'` runs just those files.
check-local: $(check_PROGRAMS) $(check_DATA)
	BUILD=$(abs_builddir) $(srcdir)/tests/run \
		$(if $(ONLY),$(addprefix $(srcdir)/,$(ONLY)),$(UNIT_TESTS) $(srcdir)/tests/e2e/*.bats)

.PHONY: check-programs bench tidy-flags
check-programs: all
	$(MAKE) $(check_PROGRAMS) $(check_DATA)

# One after the other, whatever -j says: each needs the machine to itself.
bench: all
	for benchmark in $(BENCHMARKS); do $(MAKE) $$benchmark || exit; done

tidy-flags:
	@echo $(AM_CPPFLAGS) $(AM_CFLAGS) $(TIDY_FLAGS)
