# What the wrapper and the recorder both use. It needs libc alone.
common_sources = \
	launchers/launchers.c launchers/launchers.h launchers/pals.c launchers/pals.h \
	launchers/plugin.h src/cli/commands.h src/cli/help.c \
	src/cli/options.c src/cli/options.h src/cli/pattern.c src/cli/pattern.h src/cli/ranks.c \
	src/cli/ranks.h src/cli/table.c src/cli/table.h src/cli/values.c src/cli/values.h \
	src/clock/source.c src/clock/source.h src/clock/ticks.h src/journal/domains.h \
	src/journal/board.h \
	src/journal/record.h src/journal/ring.h src/journal/settings.h src/util/alloc.c src/util/alloc.h \
	src/util/command.c src/util/command.h \
	src/util/file.c src/util/file.h src/util/hash.h src/util/log.c src/util/log.h src/util/text.c \
	src/util/text.h src/util/vec.h src/wrapper/channel.c src/wrapper/channel.h \
	src/journal/passing.h src/util/stack.h

# Named as a folder, make would try to link it from options.c.
EXTRA_DIST += $(wildcard $(srcdir)/src/cli/options/*.table)

bin_PROGRAMS += bin/gpuwrap
bin_gpuwrap_SOURCES = $(common_sources) \
	src/cli/doctor.c src/cli/doctor.h src/cli/install.c src/cli/install.h src/cli/main.c \
	src/wrapper/environment.c src/wrapper/environment.h src/wrapper/forward.c \
	src/wrapper/helper.c src/wrapper/helper.h src/wrapper/settings.c \
	src/wrapper/descriptors.c src/wrapper/descriptors.h src/wrapper/failure.c src/wrapper/parent.c \
	src/wrapper/witness.c src/wrapper/witness.h \
	src/wrapper/start.c src/wrapper/wrapper.c src/wrapper/wrapper.h
INSTALL_PLACES = -DGW_BIN_DIR='"$(bindir)"' \
	-DGW_BIN_TO_PRIVATE='"$(call relative,$(bindir),$(privatedir))"'
bin_gpuwrap_CPPFLAGS = $(AM_CPPFLAGS) $(INSTALL_PLACES)

# Everything of the recorder but main(), so that tests can link it too.
noinst_LIBRARIES += libtools.a
libtools_a_SOURCES = $(common_sources) \
	pmpi/static.c pmpi/static.h src/archive/attributes.h src/archive/convert.h \
	src/archive/convert/convert.c src/archive/convert/converter.h src/archive/convert/definitions.c \
	src/archive/convert/events.c src/archive/convert/events.h src/archive/convert/gpu.c \
	src/archive/convert/links.c src/archive/convert/markers.c src/archive/convert/messages.c \
	src/archive/convert/polls.c src/archive/convert/threads.c src/archive/convert/timeline.c \
	src/archive/convert/tracks.c src/archive/admission.c src/archive/admission.h \
	src/archive/encoding.h src/archive/folder.c src/archive/folder.h src/archive/merge.h \
	src/archive/merge/causality.c src/archive/merge/comms.c src/archive/merge/h5.c \
	src/archive/merge/h5.h src/archive/merge/hdf5.c src/archive/merge/inputs.c \
	src/archive/merge/inputs.h src/archive/merge/job.c src/archive/merge/job.h \
	src/archive/merge/lines.c src/archive/merge/lines.h src/archive/merge/merge.c \
	src/archive/merge/otf2_archive.c src/archive/merge/otf2_definitions.c src/archive/merge/ranks.c \
	src/archive/merge/series.c src/archive/merge/series.h src/archive/merge/summary.c \
	src/archive/merge/symbols.c src/archive/merge/table.c src/archive/merge/table.h \
	src/archive/merge/team.c src/archive/merge/team.h src/archive/merge/totals.c src/archive/otf2.c \
	src/archive/otf2.h src/archive/part.c src/archive/part.h src/archive/spool.c src/archive/spool.h \
	src/cli/input.c src/cli/input.h src/cli/merge.c src/cli/results.h src/clock/exchange.c \
	src/clock/exchange.h src/clock/fit.c src/clock/fit.h src/clock/packet.h src/clock/port.c \
	src/clock/port.h src/clock/sync.c src/clock/sync.h src/clock/tighten.c src/clock/tighten.h \
	src/clock/tree.c src/clock/tree.h src/journal/blocks.c src/journal/blocks.h \
	src/journal/journal.h src/journal/order.c src/journal/order.h src/journal/reader.c \
	src/archive/convert/unfinished.c src/recorder/in_flight.c src/recorder/in_flight.h \
	src/journal/reader.h src/recorder/drain.c src/recorder/drain.h src/recorder/recorder.c \
	src/recorder/recorder.h src/recorder/room.c src/recorder/room.h src/recorder/service.c \
	src/recorder/service.h src/util/cores.h src/util/figure.c src/util/figure.h src/util/map.c \
	src/util/map.h src/util/parallel.c src/util/parallel.h src/util/progress.c src/util/progress.h \
	src/util/ledger.c src/util/ledger.h src/util/own.c src/util/own.h src/util/thread.h \
	src/archive/merge/publish.c src/archive/merge/publish.h src/archive/footprint.c \
	src/archive/footprint.h src/util/disk.c src/util/disk.h
LIBRARY_INCLUDES = $(patsubst -I%,-isystem %,$(OTF2_CFLAGS) $(HDF5_CFLAGS) $(LIBDW_CFLAGS) \
	$(JANSSON_CFLAGS) $(YAML_CFLAGS) $(ZLIB_CFLAGS))
TOOLS_COMPILE = $(AM_CFLAGS) $(LIBRARY_INCLUDES)
TOOLS_LINK = $(OTF2_LIBS) $(HDF5_LIBS) $(LIBDW_LIBS) $(DEMANGLE_LIBS) $(JANSSON_LIBS) \
	$(YAML_LIBS) $(ZLIB_LIBS) -lm
libtools_a_CFLAGS = $(TOOLS_COMPILE)

private_PROGRAMS += lib/gpuwrap/gpuwrap-recorder
lib_gpuwrap_gpuwrap_recorder_SOURCES = src/recorder/main.c
lib_gpuwrap_gpuwrap_recorder_CFLAGS = $(TOOLS_COMPILE)
lib_gpuwrap_gpuwrap_recorder_LDADD = libtools.a $(TOOLS_LINK)
lib_gpuwrap_gpuwrap_recorder_DEPENDENCIES = libtools.a

TIDY_FLAGS += $(LIBRARY_INCLUDES) -DGW_BIN_DIR=__FILE__ -DGW_BIN_TO_PRIVATE=__FILE__
