libtools_a_SOURCES += src/cli/report.c src/cli/diff.c
