bin_gpuwrap_SOURCES += \
	src/wrapper/descriptors.c src/wrapper/descriptors.h src/wrapper/environment.c \
	src/wrapper/environment.h src/wrapper/failure.c src/wrapper/finish.c \
	src/wrapper/forward.c src/wrapper/hardware.c \
	src/wrapper/hardware.h src/wrapper/helper.c src/wrapper/helper.h src/wrapper/nvidia.c \
	src/wrapper/nvidia.h src/wrapper/parent.c src/wrapper/rocprofv3.c src/wrapper/settings.c \
	src/wrapper/start.c src/wrapper/witness.c src/wrapper/witness.h src/wrapper/wrapper.c \
	src/wrapper/wrapper.h
libc_only_sources += src/wrapper/channel.c src/wrapper/channel.h

private_PROGRAMS += lib/gpuwrap/gpuwrap-resume
lib_gpuwrap_gpuwrap_resume_SOURCES = src/wrapper/resume.c src/util/alloc.c src/util/file.c \
	src/util/log.c
