EXTRA_DIST += pmpi/functions.txt pmpi/generate.py tests/mpi

if HAVE_MPI
lib_gpuwrap_libgpuwrap_so_SOURCES += pmpi/entry.h pmpi/probe/bind.c pmpi/probe/internal.h \
	pmpi/probe/callers.c pmpi/probe/inner_tool.c pmpi/probe/libraries.c pmpi/probe/plain.c
nodist_lib_gpuwrap_libgpuwrap_so_SOURCES += pmpi/entries.c
BUILT_SOURCES += pmpi/hot.h
CLEANFILES += pmpi/entries.c pmpi/hot.h

pmpi/entries.c pmpi/hot.h: pmpi/generate.py pmpi/functions.txt Makefile
	$(AM_V_GEN)$(MKDIR_P) pmpi && $(PYTHON) $(srcdir)/pmpi/generate.py --cc '$(CC)' \
		$(if $(filter %.h,$@),--hot) $(srcdir)/pmpi/functions.txt $(MPI_INCLUDES) >$@.new && \
		mv $@.new $@

TIDY_FLAGS += -isystem $(firstword $(MPI_INCLUDES))
endif

mpi_plugin_sources = \
	pmpi/abort.c pmpi/abort.h \
	pmpi/call.h pmpi/collective.c pmpi/comm.c pmpi/comm.h pmpi/completion.c pmpi/entry.h \
	pmpi/errhandler.c pmpi/file.c pmpi/fortran.c pmpi/fortran.h pmpi/library.c pmpi/library.h \
	pmpi/members.c pmpi/members.h pmpi/memory.c pmpi/memory.h pmpi/message.c pmpi/operation.c \
	pmpi/operation.h pmpi/plugin.c pmpi/request.c pmpi/request.h pmpi/window.c pmpi/world.c \
	pmpi/world.h src/probe/wordmap.c src/probe/wordmap.h

if HAVE_OPENMPI
private_PROGRAMS += lib/gpuwrap/gpuwrap-openmpi.so
lib_gpuwrap_gpuwrap_openmpi_so_SOURCES = $(mpi_plugin_sources)
lib_gpuwrap_gpuwrap_openmpi_so_CFLAGS = $(IN_PROGRAM_COMPILE) $(MPI_LTO) -isystem $(OPENMPI_INCLUDE)
lib_gpuwrap_gpuwrap_openmpi_so_LDFLAGS = $(IN_PROGRAM_LINK)
lib_gpuwrap_gpuwrap_openmpi_so_LDADD = -ldl
endif

if HAVE_MPICH
private_PROGRAMS += lib/gpuwrap/gpuwrap-mpich.so
lib_gpuwrap_gpuwrap_mpich_so_SOURCES = $(mpi_plugin_sources)
lib_gpuwrap_gpuwrap_mpich_so_CFLAGS = $(IN_PROGRAM_COMPILE) $(MPI_LTO) -isystem $(MPICH_INCLUDE)
lib_gpuwrap_gpuwrap_mpich_so_LDFLAGS = $(IN_PROGRAM_LINK)
lib_gpuwrap_gpuwrap_mpich_so_LDADD = -ldl
endif

if HAVE_STANDARD
private_PROGRAMS += lib/gpuwrap/gpuwrap-mpi-abi.so
lib_gpuwrap_gpuwrap_mpi_abi_so_SOURCES = $(mpi_plugin_sources)
lib_gpuwrap_gpuwrap_mpi_abi_so_CFLAGS = $(IN_PROGRAM_COMPILE) $(MPI_LTO) -DMPI_ABI \
	-isystem $(STANDARD_INCLUDE)
lib_gpuwrap_gpuwrap_mpi_abi_so_LDFLAGS = $(IN_PROGRAM_LINK)
lib_gpuwrap_gpuwrap_mpi_abi_so_LDADD = -ldl
endif

# `make bench-mpi PEERS="--peer 'NAME=COMMAND'"` measures other tracers too.
if HAVE_MPI
BENCHMARKS += bench-mpi
endif

.PHONY: bench-mpi
bench-mpi: all
	$(IN_TEST_ENVIRONMENT) $(srcdir)/tests/bench/mpi-cost bin/gpuwrap \
		$(if $(OPENMPI_WRAPPER),openmpi $(OPENMPI_WRAPPER),mpich $(MPICH_WRAPPER)) $(PEERS)

if HAVE_MPI
BENCHMARKS += bench-requests
endif
.PHONY: bench-requests bench-share
bench-requests: all
	$(IN_TEST_ENVIRONMENT) $(srcdir)/tests/bench/request-cost bin/gpuwrap \
		openmpi=$(OPENMPI_WRAPPER) mpich=$(MPICH_WRAPPER)

if HAVE_OPENMPI
BENCHMARKS += bench-run bench-share
endif
bench-share: all
	$(IN_TEST_ENVIRONMENT) $(srcdir)/tests/bench/own-share bin/gpuwrap $(OPENMPI_WRAPPER)

bench-run: all
	$(IN_TEST_ENVIRONMENT) $(srcdir)/tests/bench/run-cost bin/gpuwrap $(OPENMPI_WRAPPER) $(PEERS)
