EXTRA_DIST += tests/rocm
TIDY_FLAGS += -I$(srcdir)/src/rocm/include

# Several of these programs mix compilers, so all have plain rules. Each links the libraries among
# its prerequisites, and finds them in the build folder.
ROCM_TEST_FLAGS = $(AM_CPPFLAGS) -I$(srcdir)/src/rocm/include $(HSA_CFLAGS) $(WARNINGS) -O1 -g \
	-fPIC -pthread $(if $(filter %.so,$@),-shared) -o $@ $(filter %.c %.cpp %.o,$^) \
	$(foreach library,$(filter %.so,$^),-L$(dir $(library)) -l:$(notdir $(library)) \
		-Wl,-rpath,$(abs_builddir)/$(dir $(library)))
ROCM_TEST_BUILD = $(AM_V_CCLD)$(MKDIR_P) $(@D) &&
ROCM_TESTS = tests/rocm/markers tests/rocm/optional_libraries
check_DATA += $(ROCM_TESTS)
CLEANFILES += $(ROCM_TESTS) tests/rocm/*.o tests/rocm/*.so

tests/rocm/markers: tests/rocm/markers.c lib/libgpuwrap-roctx.so
	$(ROCM_TEST_BUILD) $(CC) $(ROCM_TEST_FLAGS)
tests/rocm/optional_libraries: tests/rocm/optional_libraries.c
	$(ROCM_TEST_BUILD) $(CC) $(ROCM_TEST_FLAGS) -ldl

if HAVE_TEST_CXX
ROCM_TESTS += tests/rocm/decoder
tests/rocm/libmock_rocdecode.so: tests/rocm/mock_rocdecode.c
	$(ROCM_TEST_BUILD) $(CC) $(ROCM_TEST_FLAGS)
tests/rocm/decoder: tests/rocm/decoder.cpp tests/rocm/libmock_rocdecode.so
	$(ROCM_TEST_BUILD) $(TEST_CXX) $(ROCM_TEST_FLAGS)
endif

if HAVE_HIPCC
ROCM_TESTS += tests/rocm/kernels tests/rocm/libkernels.so tests/rocm/copies tests/rocm/plain_hsa \
	tests/rocm/sim_sleep.co tests/rocm/other.co tests/rocm/libother_tool.so tests/rocm/choices
tests/rocm/kernels.o tests/rocm/copies.o tests/rocm/choices.o tests/rocm/mock_rccl.o: tests/rocm/scene.h
tests/rocm/kernels tests/rocm/libkernels.so: tests/rocm/kernels.o lib/libgpuwrap-roctx.so
	$(ROCM_TEST_BUILD) $(CC) $(ROCM_TEST_FLAGS) $(HIP_LIBS)
ROCM_TESTS += tests/rocm/cpu_copies
tests/rocm/cpu_copies.o: tests/rocm/scene.h
tests/rocm/copies tests/rocm/cpu_copies tests/rocm/choices: %: %.o lib/libgpuwrap-roctx.so
	$(ROCM_TEST_BUILD) $(CC) $(ROCM_TEST_FLAGS) $(HIP_LIBS)
ROCM_TESTS += tests/rocm/hsa_queues tests/rocm/pressure tests/rocm/endings \
	tests/rocm/liblater_runtime.so tests/rocm/libsdk_client.so tests/rocm/libsdk_client_hidden.so
tests/rocm/pressure.o tests/rocm/endings.o: tests/rocm/scene.h
tests/rocm/pressure tests/rocm/endings: %: %.o
	$(ROCM_TEST_BUILD) $(CC) $(ROCM_TEST_FLAGS) $(HIP_LIBS)
tests/rocm/plain_hsa tests/rocm/hsa_queues: %: %.c tests/rocm/hsa_scene.h lib/libgpuwrap-roctx.so
	$(ROCM_TEST_BUILD) $(CC) $(ROCM_TEST_FLAGS) $(ROCM_LDFLAGS) -lhsa-runtime64
tests/rocm/%.co: tests/rocm/code_object.hip
	$(ROCM_TEST_BUILD) $(HIPCC) --offload-arch=gfx90a --cuda-device-only --no-gpu-bundle-output \
		-DKERNEL=$* -O1 -c -o $@ $<
tests/rocm/liblater_runtime.so: tests/rocm/later_runtime.c src/rocm/table.c src/rocm/hsa.slots.h
	$(ROCM_TEST_BUILD) $(CC) $(ROCM_TEST_FLAGS)

# The clients find the stand-in only if LD_LIBRARY_PATH has no real SDK.
STAND_IN_SDK = tests/rocm/librocprofiler-sdk.so.1
CLEANFILES += $(STAND_IN_SDK)
$(STAND_IN_SDK): tests/rocm/stand_in_sdk.c src/rocm/table.c src/rocm/hsa.slots.h
	$(ROCM_TEST_BUILD) $(CC) $(ROCM_TEST_FLAGS) -shared -Wl,-soname,$(@F)
tests/rocm/libsdk_client.so tests/rocm/libsdk_client_hidden.so: tests/rocm/sdk_client.c $(STAND_IN_SDK)
	$(ROCM_TEST_BUILD) $(CC) $(ROCM_TEST_FLAGS) $(if $(findstring hidden,$@),-DHIDDEN) $(STAND_IN_SDK) \
		-Wl,--enable-new-dtags,-rpath,$(abs_builddir)/tests/rocm
tests/rocm/libother_tool.so: tests/rocm/other_tool.c src/rocm/table.c src/rocm/hsa.slots.h
	$(ROCM_TEST_BUILD) $(CC) $(ROCM_TEST_FLAGS)
endif

if HAVE_EXAMPLE
ROCM_TESTS += tests/rocm/rccl_user
tests/rocm/libmock_rccl.so: tests/rocm/mock_rccl.o
	$(ROCM_TEST_BUILD) $(CC) $(ROCM_TEST_FLAGS) $(HIP_LIBS)
tests/rocm/rccl_user: tests/rocm/rccl_user.c tests/rocm/libmock_rccl.so
	$(ROCM_TEST_BUILD) $(EXAMPLE_MPICC) $(ROCM_TEST_FLAGS) $(HIP_LIBS)
endif

if HAVE_ROCRAND
ROCM_TESTS += tests/rocm/random_numbers
tests/rocm/random_numbers: tests/rocm/random_numbers.c
	$(ROCM_TEST_BUILD) $(CC) $(ROCM_TEST_FLAGS) $(HIP_LIBS) -lrocrand
endif

if HAVE_ROCBLAS
ROCM_TESTS += tests/rocm/linear_algebra
tests/rocm/linear_algebra: tests/rocm/linear_algebra.c
	$(ROCM_TEST_BUILD) $(CC) $(ROCM_TEST_FLAGS) $(HIP_LIBS) -lrocblas
endif

if HAVE_HIPCC
ROCM_TESTS += tests/rocm/kernel_names
# Debian 12's hipcc would link GPU code with the lld of an older LLVM than its own.
tests/rocm/kernel_names: tests/rocm/kernel_names.hip
	$(ROCM_TEST_BUILD) $(HIP_COMPILE) -fgpu-rdc -o $@ $< $(ROCM_LDFLAGS) \
		-Wl,-z,noexecstack -B"$$($(HIP_COMPILE) -print-resource-dir)/../../../bin"
endif

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/rocm
UNIT_TESTS += tests/unit/rocm
tests_unit_rocm_SOURCES = tests/unit/rocm.c src/probe/handles.c src/rocm/blit.c src/rocm/announced.c \
	src/rocm/descriptor.c src/probe/wordmap.c src/rocm/table.c
tests_unit_rocm_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS) $(SANITIZERS)
tests_unit_rocm_LDADD = $(CMOCKA_LIBS)
endif

# `make bench-hip PEER=LIBRARY` compares with another tracer.
if HAVE_HIPCC
if HAVE_SIMGPU
BENCHMARKS += bench-hip
CLEANFILES += tests/bench/hip_launch tests/bench/hip_launch.o
tests/bench/hip_launch.o: tests/rocm/scene.h
tests/bench/hip_launch: tests/bench/hip_launch.o
	$(ROCM_TEST_BUILD) $(CC) $(ROCM_TEST_FLAGS) $(HIP_LIBS)
bench-hip: all tests/rocm/libsdk_client.so tests/bench/hip_launch tests/simgpu/libsimgpu.so
	/usr/bin/python3 $(srcdir)/tests/bench/hip_launch.py $(abs_builddir) $(PEER)
endif
endif
