bin_gpuwrap_SOURCES += \
	src/cli/doctor.c src/cli/doctor.h src/cli/doctor_rocm.c src/cli/main.c
libtools_a_SOURCES += \
	src/cli/merge.c src/cli/readers.c src/cli/results.c src/cli/results.h
