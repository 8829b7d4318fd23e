bin_gpuwrap_SOURCES += \
	src/cli/doctor.c src/cli/doctor.h src/cli/doctor_rocm.c src/cli/main.c
libtools_a_SOURCES += \
	src/cli/export.c src/cli/merge.c src/cli/report.c src/cli/results.c src/cli/results.h \
	src/cli/view.c
