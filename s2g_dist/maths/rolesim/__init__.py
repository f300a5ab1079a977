"""RoleSim over twin classes."""
