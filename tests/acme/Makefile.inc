# A made-up vendor. The wrapper is built again with its rows, which the sanitized recorder has too.
EXTRA_DIST += tests/acme
check_PROGRAMS += tests/acme/gpuwrap tests/acme/gpuwrap-acme.so tests/acme/program
tests_acme_gpuwrap_SOURCES = $(bin_gpuwrap_SOURCES)
tests_acme_gpuwrap_CPPFLAGS = $(bin_gpuwrap_CPPFLAGS) $(VENDOR_ROWS)
tests_acme_gpuwrap_acme_so_SOURCES = tests/acme/plugin.c src/gpu/board.c src/gpu/operation.c
tests_acme_gpuwrap_acme_so_CFLAGS = $(IN_PROGRAM_COMPILE) $(VENDOR_ROWS)
tests_acme_gpuwrap_acme_so_LDFLAGS = $(IN_PROGRAM_LINK)
tests_acme_program_SOURCES = tests/acme/program.c
tests_acme_program_LDADD = -ldl
TIDY_FLAGS += $(VENDOR_ROWS)
