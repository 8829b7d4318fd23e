# What the ROCm and CUDA plugins both have.
gpu_plugin_sources = \
	src/gpu/allocations.c src/gpu/allocations.h src/gpu/collector.c src/gpu/collector.h \
	src/gpu/board.c src/gpu/board.h \
	src/gpu/filter.c src/gpu/filter.h src/gpu/operation.c src/gpu/operation.h \
	src/probe/wordmap.c src/probe/wordmap.h
