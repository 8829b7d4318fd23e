libtools_a_SOURCES += src/counters/process.c src/counters/process.h
