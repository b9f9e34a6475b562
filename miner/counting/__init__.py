"""Frequent runs of items: MC, FPC and the paper's two filters."""
