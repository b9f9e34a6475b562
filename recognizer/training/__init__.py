"""Training of recognizers: the trainers, and the recipes of the shipped models."""
