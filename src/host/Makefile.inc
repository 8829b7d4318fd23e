include src/host/python/Makefile.inc
