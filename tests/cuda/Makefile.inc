.PHONY: check-gpu bench-cuda
EXTRA_DIST += tests/cuda

if HAVE_CUDA
CUDA_TEST_BUILD = $(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) $(AM_CPPFLAGS) $(AM_CFLAGS) $(CUDA_CFLAGS) \
	-g -O1 -o $@ $<
CUDA_STAND_IN = tests/cuda/stand-in/libcupti.so.$(CUDA_MAJOR)
CUDA_TESTS = $(CUDA_STAND_IN) tests/cuda/player tests/cuda/ranges
check_DATA += $(CUDA_TESTS)
CLEANFILES += $(CUDA_TESTS) tests/cuda/stand-in/libcuda.so.1 tests/cuda/scenes

$(CUDA_STAND_IN): tests/cuda/stand_in.c tests/cuda/stand_in.h
	$(CUDA_TEST_BUILD) -shared -fPIC -Wno-unused-parameter -Wl,-soname,$(@F)
	$(AM_V_at)ln -sf $(@F) $(@D)/libcuda.so.1
tests/cuda/player: tests/cuda/player.c $(CUDA_STAND_IN)
	$(CUDA_TEST_BUILD) $(CUDA_STAND_IN) -ldl
tests/cuda/ranges: tests/cuda/ranges.c
	$(CUDA_TEST_BUILD) -ldl
endif

if HAVE_NVCC
tests/cuda/scenes: tests/cuda/scenes.cu
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(NVCC) $(NVCCFLAGS) -O2 -I$(srcdir) -o $@ $<
check_DATA += share/examples/stencil-cuda

# Both need an NVIDIA GPU; the second also needs PyTorch, and takes nsys as NSYS=PATH.
check-gpu: all tests/cuda/scenes share/examples/stencil-cuda
	BUILD=$(abs_builddir) $(srcdir)/tests/run $(srcdir)/tests/cuda/hardware.bats
bench-cuda: all tests/cuda/scenes
	$(IN_TEST_ENVIRONMENT) python3 $(srcdir)/tests/bench/cuda-cost tests/cuda/scenes \
		$(if $(NSYS),--nsys $(NSYS))
endif
