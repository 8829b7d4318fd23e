libtools_a_SOURCES += src/host/python/python.h
