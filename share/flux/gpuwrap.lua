-- Loads gpuwrap's job shell plugin from the installation that this file is in.
local folder = debug.getinfo(1, "S").source:match("^@(.*)/") or "."
plugin.load { file = folder .. "/../gpuwrap-flux.so" }
