"""What all compiled kernels share: how they are compiled, and their algebra."""
