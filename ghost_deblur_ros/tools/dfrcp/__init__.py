"""The DFRCP paper's plug-in for training a detector."""
