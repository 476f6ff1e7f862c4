"""The keys of VDSim's own files: vehicles, tires, experiments and comms."""
