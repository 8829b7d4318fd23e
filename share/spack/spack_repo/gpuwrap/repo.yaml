repo:
  namespace: gpuwrap
  api: v2.0
