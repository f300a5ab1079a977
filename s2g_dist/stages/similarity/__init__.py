"""RoleSim in rounds: method → index → rounds → audit → outputs."""
