libc_only_sources += \
	src/record/apis.h src/record/board.h src/record/classes.h src/record/cuda_tool.h \
	src/record/domains.h src/record/files.h src/record/notes.h src/record/papi.h src/record/plugin.h src/record/passing.h \
	src/record/record.h src/record/ring.h src/record/rocprofv3.h src/record/settings.h src/record/states.h \
	src/record/mode.h src/record/threads.h
EXTRA_DIST += src/record/notes
