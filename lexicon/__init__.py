"""Words: folding, the base dictionary, terms, snapshots, segmentation and dictionary formats."""
