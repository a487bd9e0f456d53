"""The compiled parts of the laws, whose steps would otherwise be dozens of NumPy calls."""
