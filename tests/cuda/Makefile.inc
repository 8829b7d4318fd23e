.PHONY: check-gpu bench-cuda
EXTRA_DIST += tests/cuda

if HAVE_CUDA
CUDA_TEST_BUILD = $(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) $(AM_CPPFLAGS) $(AM_CFLAGS) $(CUDA_CFLAGS) \
	-g -O1 -o $@ $<
# Each release's stand-in has a folder, with a player that links it.
CUDA_PLAYERS = tests/cuda/stand-in/12/player tests/cuda/stand-in/13/player
check_DATA += $(CUDA_PLAYERS) tests/cuda/static_player tests/cuda/ranges tests/cuda/own_ranges
CLEANFILES += tests/cuda/stand-in/*/* tests/cuda/ranges tests/cuda/scenes \
	tests/cuda/static_player tests/cuda/own_ranges tests/cuda/profiled tests/cuda/profiler.o

tests/cuda/stand-in/%/libcuda.so.1: tests/cuda/stand_in.c tests/cuda/stand_in.h
	$(CUDA_TEST_BUILD) -shared -fPIC -Wno-unused-parameter -Wl,-soname,libcupti.so.$*
	$(AM_V_at)ln -sf $(@F) $(@D)/libcupti.so.$*
$(CUDA_PLAYERS): %/player: tests/cuda/player.c tests/cuda/profiler.c %/libcuda.so.1
	$(CUDA_TEST_BUILD) $(srcdir)/tests/cuda/profiler.c $*/libcuda.so.1 -ldl
tests/cuda/static_player: tests/cuda/player.c tests/cuda/profiler.c tests/cuda/stand_in.c
	$(CUDA_TEST_BUILD) $(filter-out $<,$^) -Wno-unused-parameter -ldl
tests/cuda/ranges: tests/cuda/ranges.c
	$(CUDA_TEST_BUILD) -ldl
tests/cuda/own_ranges: tests/cuda/ranges.c tests/cuda/nvtx_tool.c
	$(CUDA_TEST_BUILD) $(srcdir)/tests/cuda/nvtx_tool.c -DONLY_MARK -ldl
endif

if HAVE_NVCC
tests/cuda/scenes: tests/cuda/scenes.cu
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(NVCC) $(NVCCFLAGS) -O2 -I$(srcdir) -o $@ $<
tests/cuda/profiler.o: tests/cuda/profiler.c tests/cuda/profiler.h
	$(CUDA_TEST_BUILD) -c
tests/cuda/profiled: tests/cuda/profiled.cu tests/cuda/profiler.o
	$(AM_V_CCLD)$(NVCC) $(NVCCFLAGS) -O2 -o $@ $^ \
		$(if $(CUPTI_DIR),-L$(CUPTI_DIR) -Xlinker -rpath=$(CUPTI_DIR)) -lcupti
check_DATA += share/examples/stencil-cuda

# Both need an NVIDIA GPU; the second also needs PyTorch, and takes nsys as NSYS=PATH.
check-gpu: all tests/cuda/scenes tests/cuda/profiled share/examples/stencil-cuda
	BUILD=$(abs_builddir) $(srcdir)/tests/run $(srcdir)/tests/cuda/hardware.bats
bench-cuda: all tests/cuda/scenes
	$(IN_TEST_ENVIRONMENT) python3 $(srcdir)/tests/bench/cuda-cost tests/cuda/scenes \
		$(if $(NSYS),--nsys $(NSYS))
endif
