libtools_a_SOURCES += src/cli/view.c src/cli/export.c
