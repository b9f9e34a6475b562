"""Mining a window that is too large to hold as arrays: its texts stay packed, and each step makes passes over them."""
