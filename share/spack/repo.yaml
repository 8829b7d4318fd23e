repo:
  namespace: gpuwrap
