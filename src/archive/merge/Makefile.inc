libtools_a_SOURCES += \
	src/archive/merge/causality.c src/archive/merge/causality.h src/archive/merge/clocks.c \
	src/archive/merge/clocks.h src/archive/merge/comms.c src/archive/merge/comms.h \
	src/archive/merge/hdf5_counters.c src/archive/merge/hdf5_file.c \
	src/archive/merge/hdf5_file.h src/archive/merge/hdf5_tables.c src/archive/merge/inputs.c \
	src/archive/merge/inputs.h src/archive/merge/job.c src/archive/merge/job.h \
	src/archive/merge/machine.c src/archive/merge/machine.h src/archive/merge/merge.c \
	src/archive/merge/names.h src/archive/merge/notes.c src/archive/merge/notes.h \
	src/archive/merge/outcome.c src/archive/merge/outcome.h \
	src/archive/merge/otf2_archive.c src/archive/merge/otf2_definitions.c \
	src/archive/merge/otf2_sizes.c \
	src/archive/merge/publish.c src/archive/merge/publish.h src/archive/merge/ranks.c \
	src/archive/merge/ranks.h src/archive/merge/regions.c src/archive/merge/regions.h \
	src/archive/merge/shelf.c src/archive/merge/shelf.h src/archive/merge/sources.c \
	src/archive/merge/sources.h src/archive/merge/summary.c src/archive/merge/team.c \
	src/archive/merge/team.h src/archive/merge/totals.c src/archive/merge/totals.h \
	src/archive/merge/writers.h
