EXTRA_DIST += pmpi/functions.txt pmpi/generate.py tests/mpi

if HAVE_MPI
lib_gpuwrap_libgpuwrap_so_SOURCES += pmpi/entry.h src/probe/mpi.c src/probe/mpi-weak.c
nodist_lib_gpuwrap_libgpuwrap_so_SOURCES += pmpi/entries.c
CLEANFILES += pmpi/entries.c

pmpi/entries.c: pmpi/generate.py pmpi/functions.txt Makefile
	$(AM_V_GEN)$(MKDIR_P) pmpi && $(PYTHON) $(srcdir)/pmpi/generate.py --cc '$(CC)' \
		$(srcdir)/pmpi/functions.txt $(MPI_INCLUDES) >$@.new && mv $@.new $@

TIDY_FLAGS += -isystem $(firstword $(MPI_INCLUDES))
endif

mpi_plugin_sources = \
	pmpi/call.h pmpi/collective.c pmpi/comm.c pmpi/comm.h pmpi/completion.c pmpi/entry.h \
	pmpi/file.c pmpi/fortran.c pmpi/fortran.h pmpi/library.c pmpi/library.h pmpi/map.c pmpi/map.h \
	pmpi/members.c pmpi/members.h pmpi/message.c pmpi/plugin.c pmpi/request.c pmpi/request.h \
	pmpi/window.c pmpi/world.c pmpi/world.h

if HAVE_OPENMPI
private_PROGRAMS += lib/gpuwrap/gpuwrap-openmpi.so
lib_gpuwrap_gpuwrap_openmpi_so_SOURCES = $(mpi_plugin_sources)
lib_gpuwrap_gpuwrap_openmpi_so_CFLAGS = $(IN_PROGRAM_COMPILE) -isystem $(OPENMPI_INCLUDE)
lib_gpuwrap_gpuwrap_openmpi_so_LDFLAGS = $(IN_PROGRAM_LINK)
lib_gpuwrap_gpuwrap_openmpi_so_LDADD = -ldl
endif

if HAVE_MPICH
private_PROGRAMS += lib/gpuwrap/gpuwrap-mpich.so
lib_gpuwrap_gpuwrap_mpich_so_SOURCES = $(mpi_plugin_sources)
lib_gpuwrap_gpuwrap_mpich_so_CFLAGS = $(IN_PROGRAM_COMPILE) -isystem $(MPICH_INCLUDE)
lib_gpuwrap_gpuwrap_mpich_so_LDFLAGS = $(IN_PROGRAM_LINK)
lib_gpuwrap_gpuwrap_mpich_so_LDADD = -ldl
endif
