libtools_a_SOURCES += \
	src/archive/merge/causality.c src/archive/merge/comms.c src/archive/merge/h5.c \
	src/archive/merge/h5.h src/archive/merge/hdf5.c src/archive/merge/inputs.c \
	src/archive/merge/inputs.h src/archive/merge/job.c src/archive/merge/job.h \
	src/archive/merge/merge.c src/archive/merge/otf2_archive.c \
	src/archive/merge/otf2_definitions.c src/archive/merge/publish.c src/archive/merge/publish.h \
	src/archive/merge/ranks.c src/archive/merge/samples.c src/archive/merge/series.c \
	src/archive/merge/series.h src/archive/merge/summary.c src/archive/merge/symbols.c \
	src/archive/merge/table.c src/archive/merge/table.h src/archive/merge/team.c \
	src/archive/merge/team.h src/archive/merge/totals.c
