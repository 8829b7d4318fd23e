libtools_a_SOURCES += src/cli/report.c src/cli/diff.c src/util/progress.c src/util/progress.h \
	src/analysis/events.h src/analysis/names.c src/analysis/names.h src/analysis/trace.h \
	src/analysis/trace/definitions.c src/analysis/trace/events.c src/analysis/trace/loader.h \
	src/analysis/trace/local.c src/analysis/trace/local.h src/analysis/trace/ranks.c \
	src/analysis/trace/records.c src/analysis/trace/records.h src/analysis/trace/regions.c \
	src/analysis/trace/trace.c
