tract_library(tract_check tract_inspect)
tract_unite(tract_check)
tract_embed(tract_check python_peer.py kPythonPeerScript)
