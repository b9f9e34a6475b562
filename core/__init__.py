"""What every layer uses: errors, compiled kernels, caches, and the files of models and corpora."""
