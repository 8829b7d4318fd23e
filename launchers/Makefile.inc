libc_only_sources += launchers/launchers.c launchers/launchers.h launchers/pals.c launchers/pals.h \
	launchers/plugin.h

PLUGIN_PLACES = -DGW_PRIVATE_TO_BIN='"$(call relative,$(privatedir),$(bindir))"'
TIDY_FLAGS += -DGW_PRIVATE_TO_BIN=__FILE__

if HAVE_SLURM
private_PROGRAMS += lib/gpuwrap/gpuwrap-slurm.so
lib_gpuwrap_gpuwrap_slurm_so_SOURCES = launchers/slurm.c launchers/plugin.c launchers/plugin.h
lib_gpuwrap_gpuwrap_slurm_so_CFLAGS = $(AM_CFLAGS) -fPIC $(PLUGIN_PLACES)
lib_gpuwrap_gpuwrap_slurm_so_LDFLAGS = -shared
lib_gpuwrap_gpuwrap_slurm_so_LDADD = -ldl
else
TIDY_SKIP += launchers/slurm.c
endif

if HAVE_FLUX
private_PROGRAMS += lib/gpuwrap/gpuwrap-flux.so
lib_gpuwrap_gpuwrap_flux_so_SOURCES = launchers/flux.c launchers/plugin.c launchers/plugin.h
lib_gpuwrap_gpuwrap_flux_so_CFLAGS = $(AM_CFLAGS) -fPIC $(PLUGIN_PLACES) $(FLUX_CFLAGS)
lib_gpuwrap_gpuwrap_flux_so_LDFLAGS = -shared
lib_gpuwrap_gpuwrap_flux_so_LDADD = -ldl
TIDY_FLAGS += $(FLUX_CFLAGS)

fluxrcdir = $(privatedir)/flux
fluxrc_DATA = lib/gpuwrap/flux/gpuwrap.lua
lib/gpuwrap/flux/gpuwrap.lua: share/flux/gpuwrap.lua
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp $< $@
else
TIDY_SKIP += launchers/flux.c
endif

modulefilesdir = $(datadir)/modulefiles
modulefiles_DATA = share/modulefiles/gpuwrap
share/modulefiles/gpuwrap: share/modulefiles/gpuwrap.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|[@]VERSION@|$(VERSION)|' \
		-e 's|@TO_BIN@|$(call relative,$(modulefilesdir),$(bindir))|' \
		-e 's|@TO_PRIVATE@|$(call relative,$(modulefilesdir),$(privatedir))|' $< >$@

EXTRA_DIST += share/flux/gpuwrap.lua share/modulefiles/gpuwrap.in
CLEANFILES += lib/gpuwrap/flux/gpuwrap.lua share/modulefiles/gpuwrap
