libtools_a_SOURCES += \
	src/archive/convert/accounts.c src/archive/convert/counters.h src/archive/convert/derived.c \
	src/archive/convert/join.c src/archive/convert/samples.c src/archive/convert/series.c \
	src/archive/convert/stacks.c src/archive/merge/samples.c \
	src/counters/amdgpu.c src/counters/counters.c src/counters/counters.h src/counters/node.c \
	src/counters/process.c src/counters/process.h src/counters/pseudo_file.c \
	src/counters/pseudo_file.h src/counters/seat.c src/counters/seat.h src/counters/shared.c \
	src/counters/shared.h src/counters/source.h
TOOLS_LINK += $(HDF5_SCALES_LIBS)
