"""Live streams of samples: microphones, DAQs, replayed files and the simulator.

Nothing is imported here, since each driver's process loads this module and must stay small.
"""
